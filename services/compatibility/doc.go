// Package compatibility holds today's interfaces to the baselines in releases/. It has only tests, which
// docs/compatibility.md describes.
package compatibility
