add_dependencies(${suite} cornu_cuda)
