package embed

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/tphakala/simd/f32"
)

// The files of a model, as Hugging Face lays them out.
const (
	configFile    = "config.json"
	tokenizerFile = "tokenizer.json"
	weightsFile   = "model.safetensors"
)

type config struct {
	Type       string  `json:"model_type"`
	Activation string  `json:"hidden_act"`
	Width      int     `json:"hidden_size"`
	Inner      int     `json:"intermediate_size"`
	Heads      int     `json:"num_attention_heads"`
	Layers     int     `json:"num_hidden_layers"`
	Vocabulary int     `json:"vocab_size"`
	Epsilon    float32 `json:"layer_norm_eps"`
}

// runnable says whether this package can run the model. The sizes are four
// times those of the largest published BERT.
func (c config) runnable() bool {
	return c.Type == "bert" && c.Activation == "gelu" && c.Heads > 0 && c.Width%(c.Heads*mixWidth) == 0 &&
		min(c.Width, c.Inner, c.Layers) > 0 && c.Width <= 4096 && c.Inner <= 16384 && c.Layers <= 96
}

func readJSON(path string, into any) error {
	data, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func loadBERT(dir string) (*bert, error) {
	var c config
	if err := readJSON(filepath.Join(dir, configFile), &c); err != nil {
		return nil, err
	}
	if !c.runnable() {
		return nil, fmt.Errorf("%s: only BERT encoders such as MiniLM run in process; serve this model at an endpoint",
			filepath.Join(dir, configFile))
	}
	file, err := openTensors(filepath.Join(dir, weightsFile))
	if err != nil {
		return nil, err
	}
	l := loader{config: c, file: file, scratch: make([]float32, c.Width*max(c.Width, c.Inner))}
	b := &bert{
		width: c.Width, heads: c.Heads, inner: c.Inner, file: file,
		wordsAt:   file.locate("embeddings.word_embeddings.weight", c.Vocabulary*c.Width),
		positions: l.vector("embeddings.position_embeddings.weight", maxTokens*c.Width),
		norm:      l.layerNorm("embeddings.LayerNorm"),
	}
	tokenType := l.vector("embeddings.token_type_embeddings.weight", c.Width)
	for position := range slices.Chunk(b.positions, c.Width) {
		f32.Add(position, position, tokenType)
	}
	for i := 0; i < c.Layers && file.err == nil; i++ {
		b.layers = append(b.layers, l.layer(fmt.Sprintf("encoder.layer.%d.", i)))
	}
	if file.err != nil {
		file.file.Close()
		return nil, file.err
	}
	return b, nil
}

type loader struct {
	config
	file    *tensors
	scratch []float32
}

func (l loader) layer(prefix string) layer {
	return layer{
		query:        l.linear(prefix+"attention.self.query", l.Width, l.Width),
		key:          l.linear(prefix+"attention.self.key", l.Width, l.Width),
		value:        l.linear(prefix+"attention.self.value", l.Width, l.Width),
		attended:     l.linear(prefix+"attention.output.dense", l.Width, l.Width),
		attendedNorm: l.layerNorm(prefix + "attention.output.LayerNorm"),
		expand:       l.linear(prefix+"intermediate.dense", l.Width, l.Inner),
		contract:     l.linear(prefix+"output.dense", l.Inner, l.Width),
		outputNorm:   l.layerNorm(prefix + "output.LayerNorm"),
	}
}

func (l loader) linear(name string, in, out int) linear {
	return newLinear(l.file.read(name+".weight", l.scratch[:in*out]), l.vector(name+".bias", out))
}

func (l loader) layerNorm(name string) layerNorm {
	return layerNorm{l.vector(name+".weight", l.Width), l.vector(name+".bias", l.Width), l.Epsilon}
}

func (l loader) vector(name string, n int) []float32 { return l.file.read(name, make([]float32, n)) }
