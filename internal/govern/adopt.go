package govern

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"
	"golang.org/x/sync/errgroup"

	"github.com/knack/knack/internal/eval/suite"
	"github.com/knack/knack/internal/store"
	"github.com/knack/knack/skill"
)

// Adoptions that arrive together share a commit.
const adoptionsAtOnce = 64

// NotAdopted is the status of a skill that stays out of the registry.
const NotAdopted = "refused"

// Adopted is what became of one skill of a library.
type Adopted struct {
	Name    string   `json:"name"`
	Version string   `json:"version,omitempty"`
	Status  string   `json:"status"`          // adopted, unchanged or refused
	Lacks   []string `json:"lacks,omitempty"` // evals, owners, a changelog entry
	Reason  string   `json:"reason,omitempty"`
}

// Adopt publishes an existing library without trials, under a waiver that stays
// on each version. It refuses a skill with a lint error, such as a secret, and
// one that the registry has already: a change to that goes through the gates.
func (g *Governor) Adopt(ctx context.Context, actor Actor, library *skill.Library, reason string) ([]Adopted, error) {
	snapshot, err := g.Registry.Snapshot(ctx)
	if err := cmp.Or(actor.mustBeAdmin(), needReason(reason), err); err != nil {
		return nil, err
	}
	find := func(name string) *skill.Skill { return cmp.Or(library.Find(name), snapshot.Find(name)) }
	results := make([]Adopted, len(library.Skills))
	var group errgroup.Group
	group.SetLimit(adoptionsAtOnce)
	for i, s := range library.Skills {
		group.Go(func() (err error) {
			if err = ctx.Err(); err == nil {
				results[i], err = g.adopt(actor, s, library.Examples[s.Name], find, reason)
			}
			return err
		})
	}
	err = group.Wait()
	for _, s := range library.Shadowed {
		results = append(results, Adopted{Name: s.Name, Status: NotAdopted, Reason: s.Path + " has the name of another skill"})
	}
	for _, problem := range library.Problems {
		if problem.Severity == skill.Error {
			results = append(results, Adopted{Name: problem.Path, Status: NotAdopted, Reason: problem.String()})
		}
	}
	return results, err
}

func (g *Governor) adopt(actor Actor, s *skill.Skill, examples []string, find func(string) *skill.Skill, reason string) (Adopted, error) {
	result := Adopted{Name: s.Name, Status: NotAdopted, Lacks: lacks(s)}
	faults, _ := lintFindings(s, find)
	if len(faults) > 0 {
		result.Reason = faults[0]
		return result, nil
	}
	number := "0.0.0"
	if stated, err := semver.NewVersion(s.Version); err == nil {
		number = semver.New(stated.Major(), stated.Minor(), stated.Patch(), stated.Prerelease(), "").String()
	}
	// A refusal is no error here, since an error would undo the commit that others share.
	err := g.change(actor, s.Name, func(c change) error {
		released := c.versions.Last(func(v store.Version) bool { return v.Status != store.Draft })
		if same := c.versions.Last(func(v store.Version) bool { return v.Status != store.Draft && v.Digest == s.Digest }); same != nil {
			result.Version, result.Status = same.Version, "unchanged"
			return nil
		}
		if released != nil {
			result.Reason = fmt.Sprintf("the registry has %s with other bytes: submit this as a new version", released.Ref())
			return nil
		}
		v, err := c.draft(s, number)
		if errors.Is(err, ErrRefused) {
			result.Reason = err.Error()
			return nil
		} else if err != nil {
			return err
		}
		v.Examples = examples
		waiver := actor.act(reason)
		if len(result.Lacks) > 0 {
			waiver.Reason += " (it lacks " + strings.Join(result.Lacks, ", ") + ")"
		}
		for i, name := range automatic {
			v.Gates[i] = store.Gate{Name: name, Status: Waived, Waiver: waiver}
		}
		result.Version, result.Status = number, "adopted"
		return c.publish(&v, s, "adopt", waiver.Reason)
	})
	return result, err
}

// lacks lists what a skill would need in order to go through the gates.
func lacks(s *skill.Skill) (missing []string) {
	if !slices.ContainsFunc(s.Files, func(f skill.File) bool { return suite.IsFile(f.Path) }) {
		missing = append(missing, "evals")
	}
	if len(s.Owners) == 0 {
		missing = append(missing, "owners")
	}
	if !hasChangelogEntry(s) {
		missing = append(missing, "a changelog entry")
	}
	return missing
}
