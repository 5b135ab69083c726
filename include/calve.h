/* calve.h: the whole interface of the Calve library. Nothing in the library prints or exits. */
#ifndef CALVE_H
#define CALVE_H

#ifdef __cplusplus
extern "C" {
#endif

/* There is one code for each kind of failure that a caller treats differently. */
typedef enum {
    CALVE_OK,
    CALVE_EUSAGE,    /* the request itself is wrong: an option, a type, a name */
    CALVE_EDATA,     /* the input is bad, or does not fit the table */
    CALVE_ENOTFOUND, /* a file or a table does not exist */
    CALVE_EIO,       /* storage or the catalog failed */
    CALVE_ENOMEM,    /* memory ran out, or the budget is too small */
    CALVE_ECONFLICT, /* another writer changed what this one relied on */
    CALVE_EUNSURE,   /* a commit may or may not have happened; recovery settles it */
    CALVE_ECHANGED,  /* a file differs from the one of that name that was loaded */
    CALVE_ECANCELED, /* the caller asked to stop */
    CALVE_ESQL,      /* a statement is wrong, or raised an error */
} calve_status;

/* Filling an error never allocates. */
typedef struct {
    calve_status code;
    int number; /* Oracle's error number (942 for ORA-00942), or 0 */
    char text[1024];
} calve_error;

#ifdef __cplusplus
}
#endif
#endif
