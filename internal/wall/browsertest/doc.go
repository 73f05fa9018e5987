// Package browsertest has only tests: of the web page, in headless Chromium, against `frameloom serve`.
// With FRAMELOOM_SCREENSHOTS set to a folder, they leave screenshots there.
package browsertest
