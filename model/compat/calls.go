package compat

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/knack/knack/model"
	"github.com/knack/knack/model/internal/wire"
)

// calls puts tool calls together from fragments. The format tells them apart by
// index, but servers leave out or repeat indexes, ids and names.
type calls []*call

type call struct {
	index, id, name string
	arguments       strings.Builder
	extra           json.RawMessage
}

func (c *calls) add(fragment, function gjson.Result, whole bool) {
	index, id, name := fragment.Get("index").Raw, fragment.Get("id").String(), function.Get("name").Str
	var target *call
	if !whole {
		target = c.continued(index, id, name)
	}
	if target == nil {
		target = &call{index: index}
		*c = append(*c, target)
	}
	target.id = cmp.Or(target.id, id)
	if name != target.name {
		target.name += name
	}
	arguments := function.Get("arguments").String()
	if arguments != "" && target.arguments.String() == "{}" {
		target.arguments.Reset() // that was a placeholder
	}
	target.arguments.WriteString(arguments)
	if extra := fragment.Get("extra_content"); extra.IsObject() {
		target.extra = json.RawMessage(extra.Raw)
	}
}

// continued returns the call that a fragment belongs to, or nil if it starts one.
func (c calls) continued(index, id, name string) *call {
	open := cmp.Or(
		c.last(func(k *call) bool { return k.index == index && id != "" && k.id == id }),
		c.last(func(k *call) bool { return k.index == index }),
		c.last(func(*call) bool { return id == "" && name == "" && (index == "" || c.midCall()) }),
	)
	if open == nil || name == "" || open.name == "" {
		return open
	}
	if (id != "" && id != open.id) || wire.IsObject(open.arguments.String()) {
		return nil
	}
	return open
}

func (c calls) midCall() bool { return !wire.IsObject(c[len(c)-1].arguments.String()) }

func (c calls) last(match func(*call) bool) *call {
	for _, k := range slices.Backward(c) {
		if match(k) {
			return k
		}
	}
	return nil
}

func (c calls) parts() []wire.Part {
	var parts []wire.Part
	for i, k := range c {
		arguments := k.arguments.String()
		if k.name+arguments == "" || slices.ContainsFunc(c[:i], k.repeats) {
			continue
		}
		// Some servers encode the arguments twice.
		if inner := gjson.Parse(arguments); inner.Type == gjson.String && wire.IsObject(inner.Str) {
			arguments = inner.Str
		}
		parts = append(parts, wire.Part{Call: &model.ToolCall{ID: k.id, Name: k.name, Arguments: arguments}, Data: k.extra})
	}
	return parts
}

// repeats reports whether k only restates an earlier call, as some servers do
// in their last chunk. Running it would do the work twice.
func (k *call) repeats(earlier *call) bool {
	if k.index != earlier.index || k.name != earlier.name {
		return false
	}
	if k.arguments.Len() == 0 {
		return k.id == "" || k.id == earlier.id
	}
	return k.id != "" && k.id == earlier.id && k.arguments.String() == earlier.arguments.String()
}
