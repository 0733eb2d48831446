package wire

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"strings"
)

// decodeXML names each text and attribute by the elements around it, as in methodCall.methodName.
func decodeXML(body []byte) ([]Field, bool) {
	var list fieldList
	decoder := xml.NewDecoder(bytes.NewReader(body))
	open := []string{""}
	// An element with nothing in it still says something, as <DeleteAll/> does.
	empty := false
	for {
		token, err := decoder.Token()
		name := open[len(open)-1]
		if err != nil || !list.hasRoom(name, len(open)) {
			return list.fields, errors.Is(err, io.EOF) && len(list.fields) > 0
		}
		switch token := token.(type) {
		case xml.StartElement:
			name, empty = member(name, token.Name.Local), true
			open = append(open, name)
			for _, attribute := range token.Attr {
				if attribute.Name.Space != "xmlns" && attribute.Name.Local != "xmlns" {
					list.add(member(name, attribute.Name.Local), attribute.Value)
				}
			}
		case xml.CharData:
			if text := strings.TrimSpace(string(token)); text != "" {
				list.add(name, text)
				empty = false
			}
		case xml.EndElement:
			if empty {
				list.add(name, "")
			}
			open, empty = open[:len(open)-1], false
		}
	}
}
