// Package opencl is the driver of the devices opencl:N.
package opencl
