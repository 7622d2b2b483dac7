// Package tether starts helper programs that do not outlive this process.
package tether
