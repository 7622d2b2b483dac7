//go:build unix && !linux

package sandbox

func testBackends() map[string]backend { return map[string]backend{seatbelt: seatbeltBackend()} }

func socketNames(path string) []string { return []string{path} }
