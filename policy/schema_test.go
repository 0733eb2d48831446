package policy

import (
	"fmt"
	"strings"
	"testing"
)

const invoices = `{"type":"array","items":{"$ref":"#/$defs/row"},"$defs":{"row":{"type":"object","required":["invoice_number","amount"],
	"properties":{"invoice_number":{"type":"string"},"amount":{"type":"number"},"settled":{"title":"Paid","type":["boolean","null"]}}}}}`

func schemaOf(t testing.TB, text string) *Schema {
	t.Helper()
	s, err := ParseSchema([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func TestSchemasThatAreRefused(t *testing.T) {
	bomb := `{"$ref":"#/$defs/0","$defs":{"9":{}`
	for i := range 9 {
		ref := fmt.Sprintf(`{"$ref":"#/$defs/%d"}`, i+1)
		bomb += fmt.Sprintf(`,"%d":{"allOf":[%s]}`, i, strings.Repeat(ref+",", 9)+ref)
	}
	for text, want := range map[string]string{
		`{`: "not JSON", `[]`: "must be an object", `{"type":"strng"}`: "does not exist", `{"pattern":"("}`: "regexp",
		`{"$ref":"https://example.com/s.json"}`: "does not point into", `{"items":{"$ref":"file:///s.json"}}`: "does not point into",
		`{"items":{"$ref":"#"}}`: "refers to itself", `{"$dynamicRef":"#a"}`: "not supported", `{"$schema":"http://json-schema.org/draft-04/schema#"}`: "not supported",
		strings.Repeat(`{"items":`, 40) + "{}" + strings.Repeat("}", 40): "nests deeper",
		`{"title":"` + strings.Repeat("x", maxSchemaBytes) + `"}`:        "the limit is",
		bomb + "}}": "more than",
	} {
		if _, err := ParseSchema([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60s: got %v, want %q", text, err, want)
		}
	}
}

func TestValidation(t *testing.T) {
	s := schemaOf(t, invoices)
	for data, valid := range map[string]bool{
		`[]`: true, `[{"invoice_number":"1","amount":2}]`: true, `[{"invoice_number":"1","amount":"2"}]`: false, `[{}]`: false, `[] []`: false, `null`: false,
	} {
		if err := s.Validate([]byte(data)); (err == nil) != valid {
			t.Errorf("%s: %v", data, err)
		}
	}
	one, same := schemaOf(t, `{"type":"array","minItems":1}`), schemaOf(t, `{ "minItems": 1, "type": "array" }`)
	if one.Digest() != same.Digest() || one.Digest() == s.Digest() {
		t.Error("the digest must follow the meaning, and not the spelling")
	}
}

func TestFromRecords(t *testing.T) {
	table := func(amounts ...string) (rows []map[string]string) {
		for _, amount := range amounts {
			rows = append(rows, map[string]string{"Invoice No.": "007", "Amount (EUR)": amount, "Actions": "Edit"})
		}
		return rows
	}
	menu := []map[string]string{{"Amount": "1"}, {"Amount": "2"}, {"Amount": "3"}}
	for _, c := range []struct {
		schema string
		table  []map[string]string
		want   string
	}{
		{invoices, table("$1,234.50", "(20)"), `[{"amount":1234.50,"invoice_number":"007"},{"amount":-20,"invoice_number":"007"}]`},
		{invoices, table("1.234", "0,5 €"), `[{"amount":1234,"invoice_number":"007"},{"amount":0.5,"invoice_number":"007"}]`},
		{invoices, []map[string]string{{"invoiceNumber": "a", "amount": "1", "PAID": "Yes"}, {"invoiceNumber": "b", "amount": "2", "PAID": "—"}},
			`[{"amount":1,"invoice_number":"a","settled":true},{"amount":2,"invoice_number":"b","settled":null}]`},
		{`{"type":"object","properties":{"rows":{"type":"array","items":{"properties":{"amount":{"type":"integer"}}}}}}`, nil, `{"rows":[{"amount":1},{"amount":2},{"amount":3}]}`},
		{`{"type":"object","properties":{"amount":{"type":"number"},"actions":{}}}`, table("5"), `{"actions":"Edit","amount":5}`},
		{invoices, table("1.2k"), ""},
		{invoices, table("1,5", "2.5"), ""},
		{invoices, table(""), ""},
		{invoices, []map[string]string{{"Invoice number": "1", "Net amount": "1", "Gross amount": "2"}}, ""},
		{`{"type":"object","properties":{"summary":{"type":"string"}}}`, table("5"), ""},
	} {
		got, ok := schemaOf(t, c.schema).FromRecords([][]map[string]string{menu, c.table, nil})
		if string(got) != c.want || ok != (c.want != "") {
			t.Errorf("%v: got %s, %v; want %s", c.table, got, ok, c.want)
		}
	}
}
