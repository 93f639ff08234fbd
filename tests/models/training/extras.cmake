# Under AddressSanitizer the pool caches nothing.
set(suite_unsanitized "Memory.IsFlat*")
