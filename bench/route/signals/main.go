// Signals prints what the ranker sees for each case, for fit.py. For each SIZE,
// the library is also cut into random parts of that size, each ranked alone.
//
//	signals LIBRARY CASES words|meaning SIZE...
package main

import (
	"context"
	"encoding/json"
	"io"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"

	"github.com/knack/knack/internal/config"
	"github.com/knack/knack/internal/embed"
	"github.com/knack/knack/internal/rank"
	"github.com/knack/knack/skill"
)

type labelled struct {
	Request, Source string
	Skills          []string
}

type row struct {
	Source  string
	Size    int // 0 for the whole library
	Wanted  int // how many of the library's skills are right
	Right   []bool
	Signals []rank.Signals
	Context rank.Context
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	ctx, cache := context.Background(), must(config.CacheDir())
	whole := skill.NewFolders(os.Args[1]).Scan()
	var space *embed.Space
	if os.Args[3] == "meaning" {
		space = must(embed.Open(ctx, embed.Options{CacheDir: cache}))
	}
	index := func(library *skill.Library, cache string) *rank.Index {
		ix := must(new(rank.Index).With(ctx, library, cache))
		if space != nil {
			ix = must(ix.WithMeaning(ctx, space, io.Discard))
		}
		return ix
	}
	all := index(whole, cache)
	var cases []labelled
	var queries []*rank.Query
	for decoder := json.NewDecoder(must(os.Open(os.Args[2]))); decoder.More(); {
		var c labelled
		must(0, decoder.Decode(&c))
		cases, queries = append(cases, c), append(queries, must(all.Prepare(ctx, c.Request)))
		emit(all, queries[len(queries)-1], c, 0, len(c.Skills))
	}

	random := rand.New(rand.NewPCG(1, 1))
	for _, arg := range os.Args[4:] {
		size := must(strconv.Atoi(arg))
		for part := range slices.Chunk(random.Perm(len(whole.Skills)), size) {
			library := &skill.Library{Examples: whole.Examples}
			for _, i := range slices.Sorted(slices.Values(part)) {
				library.Skills = append(library.Skills, whole.Skills[i])
			}
			ix := index(library, "")
			for i, c := range cases {
				present := len(slices.DeleteFunc(slices.Clone(c.Skills), func(name string) bool { return library.Find(name) == nil }))
				// About as many requests that no skill here serves as ones that some does.
				if present > 0 || random.IntN(len(whole.Skills)) < size {
					emit(ix, queries[i], c, size, present)
				}
			}
		}
	}
}

func emit(ix *rank.Index, q *rank.Query, c labelled, size, wanted int) {
	ranking := ix.Rank(q, func(*skill.Skill) bool { return true })
	r := row{Source: c.Source, Size: size, Wanted: wanted, Context: ranking.Context}
	for _, candidate := range ranking.Candidates {
		r.Right, r.Signals = append(r.Right, slices.Contains(c.Skills, candidate.Skill.Name)), append(r.Signals, candidate.Signals)
	}
	must(0, json.NewEncoder(os.Stdout).Encode(r))
}
