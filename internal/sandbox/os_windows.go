package sandbox

import "errors"

var errWindows = errors.New("it does not run on Windows; use WSL 2")

func (j *job) startInSession() error { return errWindows }

func shareLock(string, func()) (func(), error) { return nil, errWindows }
