/* lake/folder_name.h - the names of databases and tables as folders. */
#ifndef CDCLAKE_LAKE_FOLDER_NAME_H
#define CDCLAKE_LAKE_FOLDER_NAME_H

/* A name as one folder's name, which no other name shares and every reader takes literally. Most
 * names stay as they are; an unsafe byte becomes '@' and two hex digits. The caller frees it. */
char *catalog_folder_name(const char *name);
/* The inverse; NULL if no name gives this folder. */
char *catalog_name_of_folder(const char *folder);

#endif
