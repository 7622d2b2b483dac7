package cli

import (
	"bufio"
	"context"
	"os"
	"sync"
)

// inputLines is the one reader of standard input, shared by chat and by questions.
var inputLines = sync.OnceValue(func() <-chan string {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for reader := bufio.NewReader(os.Stdin); ; {
			line, err := reader.ReadString('\n')
			if line != "" {
				lines <- line
			}
			if err != nil {
				return
			}
		}
	}()
	return lines
})

// readLine waits for a line of input. It reports false at the end of the input,
// and when cancelled.
func (in *invocation) readLine(ctx context.Context) (string, bool) {
	select {
	case line, ok := <-inputLines():
		return line, ok
	case <-ctx.Done():
		return "", false
	}
}
