package wire

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"
)

var now = time.Unix(1_798_512_000, 0)

func post(contentType, body string) Operation {
	return Decode(Request{Kind: Script, Method: Post, URL: "https://a.example/x", ContentType: contentType, Body: []byte(body)}, now)
}

func message(body string) Operation {
	return Decode(Request{Kind: Message, Method: "SEND", URL: "wss://a.example/x", Body: []byte(body)}, now)
}

const (
	formType      = "application/x-www-form-urlencoded"
	multipartType = "multipart/form-data; boundary=b"
	multipartBody = "--b\r\nContent-Disposition: form-data; name=\"f\"; filename=\"a.pdf\"\r\n\r\n\xff\r\n--b--\r\n"
	framed        = "\x06\x00\x00\x7b\x00shell" + `{"msg_id":"a1","msg_type":"execute_request"}{}{"code":"1+1"}`
	protobuf      = "\x5a\x0d\x0a\x09\x0a\x02id\x12\x03Ann\x10\x07"
	packed        = "\x82\xa6action\xa4save\xa3ids\x92\x01\xc3"
)

func TestEachFormatGivesItsNamesAndValues(t *testing.T) {
	for want, op := range map[string]Operation{
		`form "save": do[save]=1 text=caf` + "\xe9":             post(formType, "do%5Bsave%5D=1&text=caf%E9&_csrf=x&_=17"),
		`form "save": payload.action=save`:                      post(formType, `payload=%7B%22action%22:%22save%22%7D`),
		`form "": f=a.pdf`:                                      post(multipartType, multipartBody),
		`json "": id=7 tags[0]=a empty={}`:                      post("text/plain", `{"id":7,"tags":["a"],"empty":{},"at":"2026-12-29T02:40:01Z"}`),
		`json "": due=1798600000`:                               post("", `{"due":1798600000,"lock":"loading1798512000123"}`),
		`json "a b": [0].method=a [0].params[0]=1 [1].method=b`: post("", `[{"id":1,"method":"a","params":[1]},{"id":2,"method":"b"}]`),
		`xml "posts.get": methodCall.methodName=posts.get`:      post("text/xml", "<methodCall><methodName>posts.get</methodName></methodCall>"),
		`protobuf "x": 2=7`:                                     post("application/grpc-web+proto", "\x00\x00\x00\x00\x02\x10\x07"),
		`json "rename": [0]=rename [1].to=b`:                    message(`42/files,17["rename",{"to":"b"}]`),
		`json "event": [2]=lv:1 [3]=event [4].value=a`:          message(`["4","9","lv:1","event",{"value":"a"}]`),
		`protobuf "": 11.1.1=id 11.1.2=Ann 11.2=7`:              message(protobuf),
		`messagepack "save": action=save ids[0]=1 ids[1]=true`:  message(packed),
		`word "ping": (body)=ping`:                              message("ping"),
		`opaque "move": (body)=move 1`:                          message("move 1"),

		`framed "execute_request": (frame)=shell msg_type=execute_request code=1+1`: message(framed),
	} {
		got := fmt.Sprintf("%s %q:", op.Format, op.Title())
		for _, f := range op.Values {
			got += " " + f.Name + "=" + f.Value
		}
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAnOverrideOnlyEverMakesAMethodStricter(t *testing.T) {
	for _, c := range []struct{ method, header, body, want string }{{Post, "put", "", Put}, {Post, "", "_method=DELETE", Delete}, {Post, Get, "", Post}, {Delete, Put, "", Delete}} {
		if got := Decode(Request{Method: c.method, Override: c.header, ContentType: formType, Body: []byte(c.body)}, now).Verb; got != c.want {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestSQLIsKnownByItsGrammar(t *testing.T) {
	for want, texts := range map[SQL][]string{
		NoSQL:       {"update the price", "delete from my list please", "set menu", "create a table for the guests", "insert into the slot"},
		Selects:     {"SELECT 1", "-- all\nselect count(*) from t where a = 'drop table x'; select 2", "with a as (select 1) select * from a"},
		UnclearSQL:  {"select nextval('s')", "select * from t for update", "select 1; vacuum", `select '\''; drop table t; --'`, "select $$'$$; do_it(); --'"},
		WritingSQL:  {"UPDATE `t` SET `a` = 1", "select 1; insert ignore into t values (1)", "/*! ALTER TABLE t ADD c int */", "update t x set x.a=1"},
		DeletingSQL: {"delete from t", "DELETE/**/FROM t WHERE 1", "drop table if exists t", "truncate t"},
	} {
		for _, text := range texts {
			if got := findSQL([]Field{{Name: "query", Value: text}}); got != want {
				t.Errorf("%q: got %d, want %d", text, got, want)
			}
		}
	}
}

func TestABodyPastALimitIsOneFieldThatNothingExcuses(t *testing.T) {
	for name, op := range map[string]Operation{
		"too large":           post(formType, strings.Repeat("a", MaxBody+1)),
		"too many fields":     post("application/json", "["+strings.Repeat("1,", MaxFields)+"1]"),
		"too deep":            post("application/json", strings.Repeat("[", 1<<20)),
		"a claimed length":    message("\xdd\xff\xff\xff\xff\x00"),
		"endless objects":     message("\x00" + strings.Repeat("{}", 1<<20)),
		"endless XML":         post("text/xml", strings.Repeat("<a>", 1<<20)),
		"too many varints":    message(strings.Repeat("\x08\x01", MaxFields+1)),
		"hidden by a browser": Decode(Request{Method: Post, Incomplete: true}, now),
	} {
		if op.Format.Readable() || len(op.Fields) != 1 {
			t.Errorf("%s: %s, with %d fields", name, op.Format, len(op.Fields))
		}
	}
}

// fuzzDecoder checks what must hold of any body.
func fuzzDecoder(f *testing.F, decode func(string) Operation, seeds ...string) {
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		op, again := decode(body), decode(body)
		if len(op.Fields) > MaxFields+2 || len(op.Shape()) > 700 || len(op.Said()) > len(op.Values) {
			t.Fatalf("%d fields, and the shape %s", len(op.Fields), op.Shape())
		}
		if op.Key() != again.Key() || op.Identity() != again.Identity() || op.Digest() != again.Digest() {
			t.Fatal("two readings differ")
		}
		if !bytes.Equal(op.Body, again.Body) || op.Format != Form && op.Format != "" && op.Digest() == decode(body+"\x01").Digest() {
			t.Fatal("another body has the same digest")
		}
	})
}

func typed(contentType string) func(string) Operation {
	return func(body string) Operation { return post(contentType, body) }
}

func FuzzForm(f *testing.F) {
	fuzzDecoder(f, typed(formType), "a=1&do[save]=%zz&p=%7B%22a%22:1%7D&_method=PUT")
}
func FuzzMultipart(f *testing.F) { fuzzDecoder(f, typed(multipartType), multipartBody) }
func FuzzXML(f *testing.F)       { fuzzDecoder(f, typed("text/xml"), `<a b="c"><d/>e</a>`) }
func FuzzJSON(f *testing.F) {
	fuzzDecoder(f, typed("application/json"), `[{"id":1,"method":"a","params":[{},null]}]`, `{"query":"mutation { a }"}`)
}
func FuzzSocketIO(f *testing.F) { fuzzDecoder(f, message, `42/a,1["b",{}]`, `[null,"1","a","b",{}]`) }
func FuzzFramed(f *testing.F)   { fuzzDecoder(f, message, framed) }
func FuzzProtobuf(f *testing.F) { fuzzDecoder(f, typed("application/x-protobuf"), protobuf) }
func FuzzGRPC(f *testing.F) {
	fuzzDecoder(f, typed("application/grpc-web"), "\x00\x00\x00\x00\x02\x10\x07")
}
func FuzzMessagePack(f *testing.F) {
	fuzzDecoder(f, typed("application/msgpack"), packed, "\x03\x92\xc0\x01", "\x91\xd6\xff\x00\x00\x00\x01")
}

func FuzzSQL(f *testing.F) {
	f.Add("select count(*) from t where a = 'b' -- c")
	f.Fuzz(func(t *testing.T, text string) {
		// Whatever came before, a statement on a line of its own is not taken for part of a plain SELECT, unless a comment or a text holds it.
		if readSQL(text) == Selects && !strings.ContainsAny(text, "[/") && readSQL(text+"\n;drop table t") != DeletingSQL {
			t.Fatal("a second statement went unseen")
		}
	})
}
