// Command request loads two servers with the same request. The script beside it builds them.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/knack/knack/skill"
)

const (
	atOnce   = 64
	duration = 5 * time.Second
	target   = "harbour-notice"
	fact     = "High water is at 06:42"
)

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func main() {
	work, source := os.Args[1], skill.ReadFS(os.DirFS(os.Args[2]), "library").Skills
	model := httptest.NewServer(http.HandlerFunc(answer))
	defer model.Close()
	fmt.Println("skills  server        CPU ms  requests/s  peak MB")
	for _, size := range []int{10, 1000, 10000} {
		skills := filepath.Join(work, fmt.Sprint(size))
		writeLibrary(skills, source[:min(size-1, len(source))])
		knack := func(env []string, args ...string) *exec.Cmd {
			cmd := exec.Command(filepath.Join(work, "knack"),
				append(args, "--skills", skills, "--data", skills+"-data", "--model", "compat/m", "--base-url", model.URL)...)
			cmd.Env = append(os.Environ(), env...)
			return cmd
		}
		check(knack(nil, "route", "fill the embedding cache").Run())
		token, err := knack(nil, "token", "create", "--role", "user").Output()
		check(err)
		serve := []string{"serve", "--json", "--addr", "127.0.0.1:0"}
		report := func(name string, server *exec.Cmd) {
			fmt.Printf("%6d  %-12s%s\n", size, name, measure(server, string(bytes.TrimSpace(token))))
		}
		report("knack", knack(nil, serve...))
		report("knack, words", knack([]string{"KNACK_EMBEDDINGS=off"}, serve...))
		report("ADK", exec.Command(filepath.Join(work, "adkserver"), skills, model.URL))
	}
}

// writeLibrary keeps each skill's description and body, in the strict form that ADK needs, and adds the one that is used.
func writeLibrary(dir string, skills []*skill.Skill) {
	write := func(name, description, body string, files ...skill.File) {
		quoted, err := json.Marshal(strings.ToValidUTF8(description[:min(len(description), 1000)], ""))
		check(err)
		text := fmt.Sprintf("---\nname: %q\ndescription: %s\n---\n%s", name, quoted, body)
		check(skill.WriteFiles(filepath.Join(dir, name), append(files, skill.File{Path: skill.MainFile, Data: text})))
	}
	for i, s := range skills {
		name := skill.SafeName(s.Name)
		write(fmt.Sprintf("%s-%d", strings.TrimRight(name[:min(len(name), 50)], "-"), i), s.Description, s.Body)
	}
	write(target, "Writes the harbour's notice to mariners.", "Read references/tides.md, and state the tide.", skill.File{Path: "references/tides.md", Data: fact})
}

// usage returns a process's CPU time so far, and the peak of its memory.
func usage(pid int) (cpu time.Duration, peakKB int) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	check(err)
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	check(err)
	_, peak, _ := strings.Cut(string(status), "VmHWM:")
	var user, system time.Duration // in hundredths of a second
	_, err = fmt.Sscan(strings.Join(append(strings.Fields(string(stat))[13:15], peak), " "), &user, &system, &peakKB)
	check(err)
	return (user + system) * 10 * time.Millisecond, peakKB
}

func measure(server *exec.Cmd, token string) string {
	out, err := server.StdoutPipe()
	check(err)
	check(server.Start())
	defer func() { _, _ = server.Process.Kill(), server.Wait() }()
	var listening struct{ URL string }
	check(json.NewDecoder(out).Decode(&listening))

	client := http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: atOnce}}
	var sent atomic.Int64
	request := func() {
		body := fmt.Sprintf(`{"request": "Write notice %d to mariners for the harbour"}`, sent.Add(1)) // no two alike, so none is cached
		req, err := http.NewRequest(http.MethodPost, listening.URL+"/api/v1/runs", strings.NewReader(body))
		check(err)
		req.Header = http.Header{"Authorization": {"Bearer " + token}, "Content-Type": {"application/json"}}
		response, err := client.Do(req)
		check(err)
		defer response.Body.Close()
		var result map[string]any
		if check(json.NewDecoder(response.Body).Decode(&result)); result["answer"] != fact {
			log.Panicf("%s answered %v", server.Path, result)
		}
	}
	request()
	var callers sync.WaitGroup
	before, _ := usage(server.Process.Pid)
	began := time.Now()
	for range atOnce {
		callers.Go(func() {
			for time.Since(began) < duration {
				request()
			}
		})
	}
	callers.Wait()
	n := float64(sent.Load() - 1)
	after, peakKB := usage(server.Process.Pid)
	return fmt.Sprintf("%8.1f  %10.0f  %7d", (after-before).Seconds()*1000/n, n/time.Since(began).Seconds(), peakKB>>10)
}
