#ifdef __cplusplus
extern "C" {
#endif

enum { FL_MOST_LOANS = 1 << 16 };

void *fl_lend(int place, int width, int height, void *pixels);
void fl_end_loan(int place);

#ifdef __cplusplus
}
#endif
