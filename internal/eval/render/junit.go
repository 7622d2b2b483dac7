// Package render writes an evaluation's report for CI and for a browser.
package render

import (
	"encoding/xml"
	"fmt"
	"io"
	"strings"

	"github.com/knack/knack/internal/eval"
	"github.com/knack/knack/internal/eval/grade"
	"github.com/knack/knack/internal/eval/stats"
)

type testSuite struct {
	XMLName  xml.Name   `xml:"testsuite"`
	Name     string     `xml:"name,attr"`
	Tests    int        `xml:"tests,attr"`
	Failures int        `xml:"failures,attr"`
	Errors   int        `xml:"errors,attr"`
	Seconds  float64    `xml:"time,attr"`
	Cases    []testCase `xml:"testcase"`
}

type testCase struct {
	Name    string   `xml:"name,attr"`
	Class   string   `xml:"classname,attr"`
	Failure *message `xml:"failure"`
	Error   *message `xml:"error"`
	Output  string   `xml:"system-out,omitempty"`
}

type message struct {
	Text string `xml:"message,attr"`
}

// JUnit writes a test for the verdict, each case and each trigger query. When the
// verdict is a pass no test fails, so that the file and the exit code agree.
func JUnit(w io.Writer, r *eval.Report) error {
	s := testSuite{Name: r.Skill, Seconds: float64(r.Millis) / 1000}
	add := func(class, name string, verdict stats.Verdict, text string) {
		c := testCase{Name: name, Class: r.Skill + class}
		switch {
		case verdict == stats.Pass || r.Verdict == stats.Pass:
			c.Output = text
		case verdict == stats.Fail:
			c.Failure, s.Failures = &message{text}, s.Failures+1
		default:
			c.Error, s.Errors = &message{text}, s.Errors+1
		}
		s.Cases, s.Tests = append(s.Cases, c), s.Tests+1
	}
	add("", "verdict", r.Verdict, strings.Join(append([]string{"lift: " + r.LiftInWords()}, r.Reasons...), "; "))
	for _, c := range r.Cases {
		add(".cases", c.Name, c.Verdict, strings.TrimSpace(fmt.Sprintf("%d of %d trials passed. %s %s",
			c.With.Passed, c.With.Total(), c.With.Reason(grade.Failed), c.With.Reason(grade.Errored))))
	}
	for _, q := range r.Triggers.Queries {
		add(".triggers", q.Query, q.Verdict, q.Finding())
	}
	data, err := xml.MarshalIndent(struct {
		XMLName xml.Name `xml:"testsuites"`
		Suite   testSuite
	}{Suite: s}, "", "  ")
	if err == nil {
		_, err = fmt.Fprintf(w, "%s%s\n", xml.Header, data)
	}
	return err
}
