package api

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/knack/knack/internal/install"
	"github.com/knack/knack/internal/policy"
	"github.com/knack/knack/skill"
)

const discoveryFolder = "/.well-known/agent-skills/"

// discover serves the index of a caller's published skills, and their archives.
func (s *Server) discover(w http.ResponseWriter, r *http.Request, caller policy.Caller) {
	var err error
	switch ref, isArchive := strings.CutSuffix(strings.TrimPrefix(r.URL.Path, discoveryFolder), ".zip"); {
	case r.URL.Path == install.IndexPath:
		err = s.sendIndex(w, r, caller)
	case isArchive:
		err = s.sendArchive(w, r, caller, ref)
	default:
		err = huma.Error404NotFound("the index is at " + install.IndexPath)
	}
	if err != nil {
		s.fail(w, r, err)
	}
}

func (s *Server) sendIndex(w http.ResponseWriter, r *http.Request, caller policy.Caller) error {
	published, err := s.app.CatalogFor(caller).Published(r.Context())
	if err != nil {
		return err
	}
	entries := []object{}
	for _, sk := range published {
		digest, err := s.archiveDigest(sk)
		if err != nil {
			return err
		}
		entries = append(entries, object{
			"name": sk.Name, "type": "archive", "description": sk.Description, "url": url.PathEscape(sk.Name + "@" + sk.Version + ".zip"), "digest": digest,
		})
	}
	writeJSON(w, http.StatusOK, object{"$schema": install.IndexSchema, "skills": entries})
	return nil
}

func (s *Server) archiveDigest(sk *skill.Skill) (any, error) {
	key := sk.Name + " " + sk.Digest
	if digest, known := s.packed.Load(key); known {
		return digest, nil
	}
	data, err := install.Pack(sk)
	if err != nil {
		return nil, err
	}
	digest, _ := s.packed.LoadOrStore(key, fmt.Sprintf("sha256:%x", sha256.Sum256(data)))
	return digest, nil
}

func (s *Server) sendArchive(w http.ResponseWriter, r *http.Request, caller policy.Caller, ref string) error {
	sk, err := s.app.CatalogFor(caller).Release(r.Context(), ref)
	if err != nil {
		return err
	}
	data, err := install.Pack(sk)
	if err == nil {
		w.Header().Set("Content-Type", "application/zip")
		_, _ = w.Write(data) // the client may have left
	}
	return err
}
