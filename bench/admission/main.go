// Admission measures the near-duplicate check on libraries of real skills: how
// often it catches a renamed, reworded copy, and how often it flags a skill as it is.
//
//	go run ./bench/admission LIBRARY...
package main

import (
	"context"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"slices"
	"strings"

	"github.com/knack/knack/internal/rank"
	"github.com/knack/knack/skill"
)

const sampleSize = 200

func main() {
	for _, folder := range os.Args[1:] {
		if err := measure(context.Background(), folder); err != nil {
			log.Fatal(err)
		}
	}
}

func measure(ctx context.Context, folder string) error {
	library := skill.NewFolders(folder).Scan()
	index, err := new(rank.Index).With(ctx, library, "")
	if err != nil {
		return err
	}
	flagged := 0
	for _, s := range library.Skills {
		if similar := index.Similar(s.Name); len(similar) > 0 && similar[0].Similarity >= rank.Duplicate {
			flagged++
		}
	}
	fmt.Printf("%s: %.1f%% of %d skills flagged; copies caught, by the share of words changed:", folder, percent(flagged, len(library.Skills)), len(library.Skills))
	random := rand.New(rand.NewPCG(1, 1))
	for _, share := range []float64{0.1, 0.2, 0.3} {
		caught, sample := 0, random.Perm(len(library.Skills))[:min(sampleSize, len(library.Skills))]
		for _, i := range sample {
			original := library.Skills[i]
			donor := library.Skills[random.IntN(len(library.Skills))]
			words := strings.Fields(donor.Description + " " + donor.Body)
			twin := &skill.Skill{
				Name: "~copy", Digest: fmt.Sprint(random.Int()),
				Description: reword(original.Description, share, words, random), Body: reword(original.Body, share, words, random),
			}
			with, err := index.With(ctx, &skill.Library{Skills: append(slices.Clip(library.Skills), twin)}, "")
			if err != nil {
				return err
			}
			if slices.ContainsFunc(with.Similar(twin.Name), func(l rank.Likeness) bool { return l.Skill == original && l.Similarity >= rank.Duplicate }) {
				caught++
			}
		}
		fmt.Printf("  %.0f%%: %.1f%%", 100*share, percent(caught, len(sample)))
	}
	fmt.Println()
	return nil
}

// reword drops a third of the chosen words, and replaces the rest with an unrelated skill's.
func reword(text string, share float64, others []string, random *rand.Rand) string {
	words := strings.Fields(text)
	for i := range words {
		if chance := random.Float64(); chance < share/3 {
			words[i] = ""
		} else if chance < share {
			words[i] = others[random.IntN(len(others))]
		}
	}
	return strings.Join(words, " ")
}

func percent(part, whole int) float64 { return 100 * float64(part) / float64(whole) }
