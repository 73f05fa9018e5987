#include "lend.h"

#include <cstdint>
#include <new>
#include <opencv2/core.hpp>

// Raw bytes, so that only the pages in use take memory.
alignas(cv::Mat) static char loans[FL_MOST_LOANS][sizeof(cv::Mat)];

void *fl_lend(int place, int width, int height, void *pixels) {
	return new (loans[place]) cv::Mat(height, width, CV_8UC3, pixels);
}

void fl_end_loan(int place) { *reinterpret_cast<cv::Mat *>(loans[place]) = cv::Mat(); }

extern "C" void __wrap_Mat_Close(cv::Mat *mat) {
	if (reinterpret_cast<uintptr_t>(mat) - reinterpret_cast<uintptr_t>(loans) >= sizeof loans)
		delete mat;
}
