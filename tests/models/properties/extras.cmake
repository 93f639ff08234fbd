set(suite_devices cpu)
