package config

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
)

// UserDir returns the folder of the user's settings, trusted files and saved
// answers. An agent must not be able to write there.
func UserDir() (string, error) {
	return userFolder("XDG_CONFIG_HOME", os.UserConfigDir)
}

// CacheDir returns the folder for models and indexes.
func CacheDir() (string, error) {
	if dir := os.Getenv("KNACK_CACHE"); dir != "" {
		return filepath.Abs(dir)
	}
	return userFolder("XDG_CACHE_HOME", os.UserCacheDir)
}

// DataDir returns the folder for the registry and the runs.
func (s Settings) DataDir() (string, error) {
	if s.Data != "" {
		return filepath.Abs(s.Data)
	}
	dir, err := userFolder("XDG_DATA_HOME", func() (string, error) {
		home, err := os.UserHomeDir()
		return filepath.Join(home, ".local", "share"), err
	})
	if runtime.GOOS != "linux" && os.Getenv("XDG_DATA_HOME") == "" {
		dir, err = UserDir()
		dir = filepath.Join(dir, "data")
	}
	if err != nil {
		return "", fmt.Errorf("%w; name a data folder with --data or KNACK_DATA", err)
	}
	return dir, nil
}

// userFolder honours the XDG variable on every system, as command-line tools do.
func userFolder(variable string, standard func() (string, error)) (string, error) {
	if dir := os.Getenv(variable); filepath.IsAbs(dir) {
		return filepath.Join(dir, "knack"), nil
	}
	dir, err := standard()
	if err != nil {
		return "", err
	}
	return filepath.Join(dir, "knack"), nil
}
