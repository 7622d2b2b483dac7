// Package stage is the first process of a Linux sandbox. knack starts its own
// binary again and sends it a Plan; this package's init function carries that
// out, supervises the command and exits, so a host's main never runs.
//
// It must import nothing that syscall does not. Go then initialises it before
// os, fmt and all that depends on them, which would take ten times as long as
// the rest. That is why the plan is made elsewhere, and encoded by hand.
package stage

// Plan is how to confine and start a command.
type Plan struct {
	Calls       []Call
	Filter      []byte // a seccomp program, installed after the calls
	FilterFlags uintptr
	SeccompTrap uintptr // the number of seccomp(2), which package syscall lacks
	Share       int     // a descriptor to hand back; the filter's listener replaces it
	Argv, Env   []string
}

// Call is one system call.
type Call struct {
	Purpose  string // completes "cannot ..."
	Trap     uintptr
	Args     [5]Arg
	Into     int  // if not 0, the descriptor that the result is moved to
	Optional bool // a failure is ignored
}

// Arg is a pointer to Data if there is any, else Value.
type Arg struct {
	Value uintptr
	Data  string
}

// Started is the stage's reply once the command runs. Any other is an error.
const Started = "started"

const marker = "KNACK_SANDBOX_STAGE"

// Env is the environment that makes a binary act as the stage.
func Env() []string {
	return []string{marker + "=1", "GOMAXPROCS=2", "GOGC=off", "GODEBUG=containermaxprocs=0,updatemaxprocs=0"}
}

const numberSize = 8

// Encode returns the plan as the stage reads it: its size, then its fields.
func (p *Plan) Encode() []byte {
	var body, whole encoder
	body.number(uintptr(len(p.Calls)))
	for _, c := range p.Calls {
		body.text(c.Purpose)
		body.number(c.Trap)
		for _, arg := range c.Args {
			body.number(arg.Value)
			body.text(arg.Data)
		}
		body.number(uintptr(c.Into))
		body.flag(c.Optional)
	}
	body.text(string(p.Filter))
	body.number(p.FilterFlags)
	body.number(p.SeccompTrap)
	body.number(uintptr(p.Share))
	body.list(p.Argv)
	body.list(p.Env)
	whole.text(string(body))
	return whole
}

func decode(d *decoder) *Plan {
	p := &Plan{Calls: make([]Call, d.number())}
	for i := range p.Calls {
		c := &p.Calls[i]
		c.Purpose, c.Trap = d.text(), d.number()
		for i := range c.Args {
			c.Args[i] = Arg{d.number(), d.text()}
		}
		c.Into, c.Optional = int(d.number()), d.number() != 0
	}
	p.Filter, p.FilterFlags, p.SeccompTrap, p.Share = []byte(d.text()), d.number(), d.number(), int(d.number())
	p.Argv, p.Env = d.list(), d.list()
	return p
}

type encoder []byte

func (e *encoder) number(n uintptr) {
	for i := range numberSize {
		*e = append(*e, byte(uint64(n)>>(8*i)))
	}
}

func (e *encoder) flag(set bool) {
	if set {
		e.number(1)
	} else {
		e.number(0)
	}
}

func (e *encoder) text(s string) {
	e.number(uintptr(len(s)))
	*e = append(*e, s...)
}

func (e *encoder) list(texts []string) {
	e.number(uintptr(len(texts)))
	for _, s := range texts {
		e.text(s)
	}
}

type decoder struct{ rest string }

func (d *decoder) number() uintptr {
	var n uint64
	for i := range numberSize {
		n |= uint64(d.rest[i]) << (8 * i)
	}
	d.rest = d.rest[numberSize:]
	return uintptr(n)
}

func (d *decoder) text() string {
	size := d.number()
	s := d.rest[:size]
	d.rest = d.rest[size:]
	return s
}

func (d *decoder) list() []string {
	texts := make([]string, d.number())
	for i := range texts {
		texts[i] = d.text()
	}
	return texts
}
