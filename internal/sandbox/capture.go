package sandbox

import (
	"fmt"
	"strings"
)

// floodSize is how much a command may write before its output counts as endless.
const floodSize = 64 << 20

// capture keeps the start and the end of a stream: limit bytes in all.
type capture struct {
	limit      int
	flooded    func(error)
	head, tail []byte
	total      int
}

func (c *capture) Write(data []byte) (int, error) {
	toHead := min(len(data), c.limit/2-len(c.head))
	c.head = append(c.head, data[:toHead]...)
	c.tail = append(c.tail, data[toHead:]...)
	if len(c.tail) > c.limit {
		c.tail = append(c.tail[:0], c.tail[len(c.tail)-c.limit/2:]...)
	}
	c.total += len(data)
	if most := max(floodSize, c.limit); c.total > most {
		c.flooded(fmt.Errorf("it wrote more than %d MiB of output", most>>20))
	}
	return len(data), nil
}

// cut returns the number of bytes left out.
func (c *capture) cut() int { return max(0, c.total-c.limit) }

func (c *capture) String() string {
	if c.cut() == 0 {
		return string(c.head) + string(c.tail)
	}
	return strings.ToValidUTF8(fmt.Sprintf("%s\n[output truncated: %d bytes left out; the cap is %d KiB]\n%s",
		c.head, c.cut(), c.limit>>10, c.tail[len(c.tail)-c.limit/2:]), "")
}
