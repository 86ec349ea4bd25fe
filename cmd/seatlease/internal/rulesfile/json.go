package rulesfile

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// parseJSON returns the same tree as parseYAML. The YAML library cannot read all of
// JSON: it refuses some tabs, and the escapes that Python writes for an emoji.
func (f *File) parseJSON(text string) (*yaml.Node, error) {
	err := json.Unmarshal([]byte(text), new(json.RawMessage))
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, f.errorAt(placeAfter(text[:max(0, syntax.Offset-1)]), "%w", err)
	}
	tree := jsonTree{text: text, tokens: json.NewDecoder(strings.NewReader(text)), at: place{1, 1}}
	tree.tokens.UseNumber()
	return tree.next()
}

// jsonTree turns the tokens of valid JSON into nodes that know their places.
type jsonTree struct {
	text   string
	tokens *json.Decoder
	offset int   // of the latest value
	at     place // of that offset
}

// advance moves the place to the start of the next value.
func (t *jsonTree) advance() {
	start := len(t.text) - len(strings.TrimLeft(t.text[t.tokens.InputOffset():], " \t\n,:"))
	for _, r := range t.text[t.offset:start] {
		if t.at.column++; r == '\n' {
			t.at = place{t.at.line + 1, 1}
		}
	}
	t.offset = start
}

func (t *jsonTree) next() (*yaml.Node, error) {
	t.advance()
	node := &yaml.Node{Kind: yaml.ScalarNode, Line: t.at.line, Column: t.at.column}
	token, err := t.tokens.Token()
	if err != nil {
		return nil, err
	}
	switch token := token.(type) {
	case json.Delim:
		node.Kind = yaml.SequenceNode
		if token == '{' {
			node.Kind = yaml.MappingNode
		}
		return node, t.readContent(node)
	case string:
		node.Value, node.Style = token, yaml.DoubleQuotedStyle
	case json.Number, bool:
		node.Value = fmt.Sprint(token)
	}
	return node, nil
}

func (t *jsonTree) readContent(parent *yaml.Node) error {
	for t.tokens.More() {
		child, err := t.next()
		if err != nil {
			return err
		}
		parent.Content = append(parent.Content, child)
	}
	_, err := t.tokens.Token() // This is the closing bracket.
	return err
}
