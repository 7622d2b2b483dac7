package guard

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/text/unicode/norm"
)

const (
	currencyCodes = `USD|EUR|GBP|JPY|CNY|CHF|CAD|AUD|INR|KRW`
	// An amount that ends in zeros may have been rounded, but by no more than this share.
	mostRounding = 0.05
)

var (
	figurePattern = regexp.MustCompile(`(?i)(?:([$€£¥₹₩]|\b(?:` + currencyCodes + `)) ?)?` +
		`(\d{1,3}(?:,\d{3})+(?:\.\d+)?|\d+,\d{1,2}\b|\d+(?:\.\d+)?(?:e[+-]?\d+)?|\.\d+)` +
		`(?: ?(thousand|million|billion|trillion|bn|mn|tn|mm|[kmbt])\b)?` +
		` ?(%|per ?cent\b|pct\b|percentage points?|basis points?|bps\b|[€£]|(?:` + currencyCodes + `|dollars|euros|pounds|yen)\b)?`)
	link = regexp.MustCompile(`https?://[^\s)]+`)
	// tableUnit is how a table or a field says what its bare numbers count.
	tableUnit = regexp.MustCompile(`(?i)(thousand|million|billion)s|[_(](thousand|million|billion|bn|mn|mm|m|k)\b|(?:[$€£]|usd|eur|gbp) ?(thousand|million|billion|bn|mn|mm|m|k)\b`)
	// shareWord is a sign that a source's bare numbers may be percentages.
	shareWord = regexp.MustCompile(`(?i)percent|pct|\(%\)|% *\||margin|growth|rate|yield|change`)

	scales = map[string]float64{
		"thousand": 1e3, "k": 1e3, "million": 1e6, "mn": 1e6, "mm": 1e6, "m": 1e6,
		"billion": 1e9, "bn": 1e9, "b": 1e9, "trillion": 1e12, "tn": 1e12, "t": 1e12,
	}
	currencies = map[string]string{
		"usd": "$", "cad": "$", "aud": "$", "dollars": "$", "eur": "€", "euros": "€", "gbp": "£", "pounds": "£",
		"jpy": "¥", "cny": "¥", "yen": "¥", "inr": "₹", "krw": "₩",
	}
)

// figure is a number as a text gives it. Its sign is left to the words around it.
type figure struct {
	text      string
	value     float64
	tolerance float64 // how far off the number that it was rounded from can be
	unit      string  // "%", a currency, or ""
	scale     string  // such as "million"
}

func figuresIn(text string) (figures []figure) {
	for _, m := range figurePattern.FindAllStringSubmatch(link.ReplaceAllString(norm.NFKC.String(text), " "), -1) {
		digits, suffix := strings.ReplaceAll(m[2], ",", ""), strings.ToLower(m[4])
		if whole, part, ok := strings.Cut(m[2], ","); ok && len(part) < 3 { // a decimal comma
			digits = whole + "." + part
		}
		f := figure{text: strings.TrimSpace(m[0]), scale: strings.ToLower(m[3]), unit: cmp.Or(strings.ToLower(m[1]), suffix)}
		f.unit = cmp.Or(currencies[f.unit], f.unit)
		factor := cmp.Or(scales[f.scale], 1)
		if strings.HasPrefix(suffix, "b") {
			f.unit, factor = "%", 0.01
		} else if strings.HasPrefix(suffix, "pe") || suffix == "pct" || suffix == "%" {
			f.unit = "%"
		}
		number, _ := strconv.ParseFloat(digits, 64) // one too large is infinite, and matches nothing
		_, decimals, hasDecimals := strings.Cut(digits, ".")
		f.value, f.tolerance = number*factor, math.Pow10(-len(decimals))/2*factor
		if zeros := len(digits) - len(strings.TrimRight(digits, "0")); !hasDecimals && f.unit != "%" {
			f.tolerance = max(f.tolerance, min(math.Pow10(zeros)/2*factor, mostRounding*f.value))
		}
		figures = append(figures, f)
	}
	return figures
}

// needsSource tells amounts and percentages from years, counts and names such as 3M.
func (f figure) needsSource() bool { return f.unit != "" || len(f.scale) > 2 || f.scale == "bn" }

// known is the values that sources give, by unit, in order.
type known map[string][]float64

func (k known) add(source string) {
	factors := []float64{1}
	for _, m := range tableUnit.FindAllStringSubmatch(source, -1) {
		if factor := scales[strings.ToLower(m[1]+m[2]+m[3])]; !slices.Contains(factors, factor) {
			factors = append(factors, factor)
		}
	}
	hasShares := shareWord.MatchString(source)
	for _, f := range figuresIn(source) {
		if f.unit == "%" || f.scale != "" {
			k[f.unit] = append(k[f.unit], f.value)
			continue
		}
		for _, factor := range factors {
			k[f.unit] = append(k[f.unit], f.value*factor)
		}
		if f.unit == "" && hasShares {
			k["%"] = append(k["%"], f.value)
		}
		if f.unit == "" && f.value < 10 && f.value != math.Floor(f.value) {
			k["%"] = append(k["%"], 100*f.value)
		}
	}
}

func (k known) has(f figure) bool {
	slack := f.tolerance * (1 + 1e-9)
	for unit, values := range k {
		if unit == f.unit || unit != "%" && f.unit != "%" && (unit == "" || f.unit == "") {
			if at, _ := slices.BinarySearch(values, f.value-slack); at < len(values) && values[at] <= f.value+slack {
				return true
			}
		}
	}
	return false
}

// unsourced returns the amounts and percentages of a text that no source gives,
// allowing for rounding and for units.
func unsourced(text string, sources []string) (loose []string) {
	figures := slices.DeleteFunc(figuresIn(text), func(f figure) bool { return !f.needsSource() })
	if len(figures) == 0 {
		return nil
	}
	k := known{}
	for _, source := range sources {
		k.add(source)
	}
	for _, values := range k {
		slices.Sort(values)
	}
	for _, f := range figures {
		if !k.has(f) {
			loose = append(loose, f.text)
		}
	}
	return slices.Compact(loose)
}
