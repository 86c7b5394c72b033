# rowbin::rowbin is the loader and the headers, wherever the installed tree now lies.
if(NOT TARGET rowbin::rowbin)
    get_filename_component(_rowbin_here "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
    get_filename_component(_rowbin_prefix "${_rowbin_here}/../../.." ABSOLUTE)
    add_library(rowbin::rowbin SHARED IMPORTED)
    set_target_properties(rowbin::rowbin PROPERTIES
        IMPORTED_LOCATION "${_rowbin_prefix}/lib/@SONAME@"
        IMPORTED_SONAME "@SONAME@"
        INTERFACE_INCLUDE_DIRECTORIES "${_rowbin_prefix}/include")
    unset(_rowbin_here)
    unset(_rowbin_prefix)
endif()
