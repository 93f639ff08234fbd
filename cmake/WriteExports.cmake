# Writes the shared library's version script. Run with -P, given NM, OUTPUT, and in OBJECTS a file
# that lists the objects. Names are listed because a linker's patterns cannot say "but not".
#
# It exports the functions, data, vtables and type information of namespace cornu, but not those of
# cornu::internal. Inline functions and the standard library's templates stay hidden: a program that
# uses one has its own copy.

file(READ ${OBJECTS} objects)
list(FILTER objects EXCLUDE REGEX "\\.[gp]ch$") # Precompiled headers.
execute_process(COMMAND ${NM} --portability --extern-only --defined-only --no-sort ${objects}
                OUTPUT_FILE ${OUTPUT} COMMAND_ERROR_IS_FATAL ANY)

set(in_cornu "^_Z(T[VIS]|T[hv][0-9n_]+|(GV)?Z?)N[KRO]*5cornu")
file(STRINGS ${OUTPUT} symbols REGEX "${in_cornu}[^ ]* [BDRTuV] ")
list(FILTER symbols EXCLUDE REGEX "${in_cornu}8internal")
# Public templates over internal types.
list(FILTER symbols EXCLUDE REGEX "8internal[^ ]* [uV] ")
list(TRANSFORM symbols REPLACE " .*" "")
list(REMOVE_DUPLICATES symbols)
list(JOIN symbols ";\n    " names)
file(WRITE ${OUTPUT} "{\n  global:\n    ${names};\n  local: *;\n};\n")
