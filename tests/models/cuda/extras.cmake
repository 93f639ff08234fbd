set(suite_devices standin)
