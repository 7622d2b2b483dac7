package rank

import (
	"cmp"
	"slices"
	"strings"

	"github.com/knack/knack/internal/clip"
	"github.com/knack/knack/skill"
)

const (
	// Duplicate is the similarity from which two skills are taken for one.
	Duplicate = 0.62
	// A skill is compared with this many others, those that share its rarest words.
	comparedWith     = 12
	maxComparedBytes = 12_000
	// A body with this many distinct words counts for as much as it ever does.
	fullBody  = 80
	bodyShare = 0.7
)

// Likeness is how much of its wording another skill shares with one, from 0 to 1.
type Likeness struct {
	Skill      *skill.Skill
	Similarity float64
}

// Similar returns the other skills that are most like an indexed one, the
// closest first. Its work does not grow with the library.
func (ix *Index) Similar(name string) []Likeness {
	place, found := slices.BinarySearchFunc(ix.entries, name, func(e *entry, name string) int { return strings.Compare(e.skill.Name, name) })
	if !found {
		return nil
	}
	own := ix.entries[place]
	about := termsOf(own.skill.Description)
	var similar []Likeness
	for _, hit := range ix.words.Related(own.skill.Description+"\n"+clip.End(own.skill.Body, 1500), comparedWith+1) {
		if other := ix.entries[hit.Doc]; other != own {
			share := bodyShare * min(1, float64(len(own.wording())+len(other.wording()))/(2*fullBody))
			similarity := share*ix.sharedWeight(own.wording(), other.wording()) + (1-share)*ix.sharedWeight(about, termsOf(other.skill.Description))
			similar = append(similar, Likeness{other.skill, similarity})
		}
	}
	slices.SortStableFunc(similar, func(a, b Likeness) int { return cmp.Compare(b.Similarity, a.Similarity) })
	return similar
}

// sharedWeight is Dice's coefficient with rare words counting more, so that a
// template which many skills share does not make them alike.
func (ix *Index) sharedWeight(a, b terms) float64 {
	// Rarity is measured as in a library of some size: in one of two, every shared word is common.
	weight := func(term uint32) float64 { return 1 / (1 + float64(ix.words.Holders(term))/commonHolders) }
	var shared, all float64
	for _, set := range []terms{a, b} {
		for _, term := range set {
			all += weight(term)
		}
	}
	a.eachShared(b, func(i int) { shared += 2 * weight(a[i]) })
	return shared / max(all, 1e-9)
}

// A word that this many skills hold counts half.
const commonHolders = 30
