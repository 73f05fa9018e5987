package timerslack

/*
#include <sys/prctl.h>

// Threads inherit the slack, so it must be set before the Go runtime starts its own.
__attribute__((constructor)) static void loosen_timers(void) { prctl(PR_SET_TIMERSLACK, 2000000); }
*/
import "C"
