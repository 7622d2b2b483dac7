package skill

import (
	"path/filepath"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	maxNameLength = 64  // characters, by the Agent Skills rules
	maxNameBytes  = 200 // what a folder's name can hold, with room for a suffix

	nameRules = "use at most 64 lower-case letters, digits and single hyphens"
)

// ValidName reports whether name follows the Agent Skills rules: 1 to 64
// lower-case letters, digits and single inner hyphens. Skills with other names
// load with a warning; see SafeName.
func ValidName(name string) bool {
	if name == "" || utf8.RuneCountInString(name) > maxNameLength ||
		name[0] == '-' || name[len(name)-1] == '-' || strings.Contains(name, "--") {
		return false
	}
	return !strings.ContainsFunc(name, func(r rune) bool {
		return r != '-' && (!unicode.IsLetter(r) && !unicode.IsNumber(r) || unicode.ToLower(r) != r)
	})
}

// windowsDevice matches the names that no folder can have on Windows.
var windowsDevice = regexp.MustCompile(`^(?i:con|prn|aux|nul|com\d|lpt\d)$`)

// SafeName returns the name under which a skill that calls itself name is
// loaded: one word that can be a folder's name on any system. Letters, digits,
// and inner hyphens, underscores and dots stay as written; any other name becomes
// a slug, such as "code-review" for "Code Review". It is empty if nothing is left.
func SafeName(name string) string {
	foreign := func(r rune) bool { return !isWordRune(r) && !strings.ContainsRune("-_.", r) }
	if strings.ContainsFunc(name, foreign) || strings.Contains(name, "..") {
		words := strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !isWordRune(r) })
		name = strings.Join(words, "-")
	}
	name = strings.TrimLeft(name, "-.")
	if len(name) > maxNameBytes {
		name = strings.ToValidUTF8(name[:maxNameBytes], "")
	}
	name = strings.TrimRight(name, "-.")
	if stem, _, _ := strings.Cut(name, "."); len(stem) <= len("com1") && windowsDevice.MatchString(stem) {
		return SafeName("skill-" + name)
	}
	return name
}

func isWordRune(r rune) bool {
	return unicode.IsLetter(r) || unicode.IsNumber(r) || unicode.IsMark(r)
}

func isMainFile(name string) bool { return strings.EqualFold(name, MainFile) }

func isMarkdown(name string) bool { return strings.EqualFold(filepath.Ext(name), ".md") }

// folderName returns the name that a main file's path gives to its skill: that
// of its folder, or of the file itself if the skill is flat.
func folderName(mainPath string) string {
	name := filepath.Base(mainPath)
	if !isMainFile(name) {
		return strings.TrimSuffix(name, filepath.Ext(name))
	}
	name = filepath.Base(filepath.Dir(mainPath))
	if i := strings.LastIndexByte(name, '@'); i > 0 {
		return name[:i] // name@version
	}
	return name
}
