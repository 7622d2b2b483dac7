// Latency indexes a library, routes each case's request in turn, and prints the
// times as JSON. KNACK_EMBEDDINGS=off times the lexical path.
//
//	latency LIBRARY CASES CACHE
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"
	"time"

	"github.com/knack/knack/route"
	"github.com/knack/knack/skill"
)

func main() {
	if err := measure(context.Background(), os.Args[1], os.Args[2], os.Args[3]); err != nil {
		log.Fatal(err)
	}
}

func measure(ctx context.Context, folder, cases, cache string) error {
	library := skill.NewFolders(folder).Scan()
	began := time.Now()
	router, err := route.New(ctx, library, route.Options{CacheDir: cache})
	if err != nil {
		return err
	}
	indexing := time.Since(began)
	file, err := os.Open(cases)
	if err != nil {
		return err
	}
	defer file.Close()
	var seconds []float64
	for decoder := json.NewDecoder(file); decoder.More(); {
		var c route.Case
		if err := decoder.Decode(&c); err != nil {
			return err
		}
		began := time.Now()
		if _, err := router.Route(ctx, route.Request{Text: c.Request}); err != nil {
			return err
		}
		seconds = append(seconds, time.Since(began).Seconds())
	}
	return json.NewEncoder(os.Stdout).Encode(map[string]any{"index": indexing.Seconds(), "requests": seconds})
}
