build_jvmti = false
