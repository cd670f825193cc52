# What is installed beside the programs, and the Debian package that `cpack` makes of it all.

foreach(section 1 5 7)
  install(DIRECTORY man/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section}
          FILES_MATCHING PATTERN "*.${section}")
endforeach()
install(DIRECTORY share/doc/ share/examples share/monitoring share/service
        DESTINATION ${CMAKE_INSTALL_DOCDIR})

# systemd looks in lib on every architecture.
install(FILES share/service/cdclake@.service share/monitoring/cdclake-check@.service
              share/monitoring/cdclake-check@.timer
        DESTINATION lib/systemd/system)
install(FILES share/service/cdclake.conf DESTINATION lib/sysusers.d)

# Bash and fish load a completion by the program's name.
foreach(source ${PROGRAMS})
  get_filename_component(name ${source} NAME_WE)
  install(FILES share/completions/cdclake.bash RENAME ${name}
          DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
  install(FILES share/completions/cdclake.fish RENAME ${name}.fish
          DESTINATION ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
endforeach()

# Under /usr, Debian's zsh has a folder of its own. The prefix may be given only at installation.
install(CODE "
  set(folder site-functions)
  if(EXISTS /etc/debian_version AND CMAKE_INSTALL_PREFIX MATCHES \"/usr/?$\")
    set(folder vendor-completions)
  endif()
  file(INSTALL \"${PROJECT_SOURCE_DIR}/share/completions/_cdclake\"
       DESTINATION \"\${CMAKE_INSTALL_PREFIX}/share/zsh/\${folder}\")")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "cdclake maintainers" CACHE STRING "The Debian package's Maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "mirror MySQL tables into Apache Iceberg or Apache Paimon")
set(CPACK_PACKAGE_DESCRIPTION "\
Loads MySQL or MariaDB tables into a data lake and follows the binlog, from one
process. Includes a dashboard, a table advisor and health checks, which also
serve Flink CDC jobs.")
set(CPACK_STRIP_FILES ON)
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS "passwd, tzdata")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${PROJECT_SOURCE_DIR}/share/debian/postinst)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
