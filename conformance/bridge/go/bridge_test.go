package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"reflect"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

var errSentinel = errors.New("sentinel")

type notFound struct {
	error
	Reason string
	secret string
}

func (e *notFound) Unwrap() error { return e.error }

// lookalike answers to errors.As without wrapping anything.
type lookalike struct{}

func (lookalike) Error() string { return "lookalike" }
func (lookalike) As(target any) bool {
	found, ok := target.(**notFound)
	if ok {
		*found = &notFound{error: io.EOF}
	}
	return ok
}

type endless struct{}

func (e endless) Error() string { return "endless" }
func (e endless) Unwrap() error { return e }

type requirement struct {
	Key        string
	complement bool
	values     map[string]struct{}
	gte        *int
	lock       sync.Mutex
	cache      []claim
}

type claim struct {
	Name   string            `json:"name"`
	Labels map[string]string `json:"labels,omitempty"`
}

type ring struct{ Left, Right *ring }

type greeter interface{ Greet(string) string }

type english struct{}

func (*english) Greet(name string) string { return "hello " + name }

type subject struct{ contexts chan context.Context }

func (s subject) Keep(ctx context.Context)     { s.contexts <- ctx }
func (subject) Sum(first int, rest ...int) int { return first + len(rest) }
func (subject) Prices() []float64              { return []float64{0.5, math.NaN(), math.Inf(1), math.Inf(-1)} }
func (subject) Panic()                         { var c *claim; _ = c.Name }
func (subject) Use(g greeter) string           { return g.Greet("handle") }
func (subject) When() time.Time                { return time.Unix(0, 0).UTC() }
func (subject) Holes() []*claim                { return []*claim{nil, {Name: "a"}} }
func (subject) Greeters() (_, _, _ greeter)    { return &english{}, (*english)(nil), nil }
func (subject) Label(c *claim) (*claim, error) { c.Name = "changed"; return c, nil }
func (subject) Ring() *ring                    { r := &ring{}; r.Left, r.Right = r, r; return r }

func (subject) Requirement() *requirement {
	four := 4
	return &requirement{Key: "k", complement: true, values: map[string]struct{}{"a": {}}, gte: &four}
}

func (subject) Fail(_ context.Context, how string) error {
	typed := &notFound{error: errSentinel, Reason: "Gone", secret: "hidden"}
	return map[string]error{
		"sentinel":  errSentinel,
		"wrapped":   fmt.Errorf("outer, %w", typed),
		"flattened": fmt.Errorf("outer, %v", typed),
		"joined":    errors.Join(io.EOF, typed),
		"by-value":  *typed,
		"typed-nil": (*notFound)(nil),
		"lookalike": lookalike{},
		"endless":   endless{},
	}[how]
}

type fixture struct {
	*testing.T
	client   http.Client
	contexts chan context.Context
}

func serve(t *testing.T) fixture {
	folder, err := os.MkdirTemp("", "bridge") // t.TempDir can be too long for a socket.
	if err != nil {
		t.Fatal(err)
	}
	socket := filepath.Join(folder, "s")
	t.Setenv(SocketVariable, socket)
	f := fixture{T: t, contexts: make(chan context.Context, 1)}
	server := &Server{
		Objects:    map[string]any{"subject": subject{f.contexts}},
		Sentinels:  map[string]error{"Sentinel": errSentinel},
		ErrorTypes: []error{&notFound{}},
	}
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- server.Serve(ctx) }()
	t.Cleanup(func() {
		cancel()
		if err := <-served; err != nil {
			t.Errorf("Serve returned %v", err)
		}
		os.RemoveAll(folder)
	})
	f.client.Transport = &http.Transport{Dial: func(string, string) (conn net.Conn, err error) {
		for try := 0; try < 1000; try++ {
			if conn, err = net.Dial("unix", socket); err == nil {
				break
			}
			time.Sleep(10 * time.Millisecond)
		}
		return conn, err
	}}
	return f
}

func (f fixture) post(path, body string) (int, string) {
	response, err := f.client.Post("http://bridge"+path, "application/json", strings.NewReader(body))
	if err != nil {
		f.Fatal(err)
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func (f fixture) callOn(name, method, args string) string {
	status, reply := f.post("/call", fmt.Sprintf(`{"object":%q,"method":%q,"args":[%s]}`, name, method, args))
	if status != http.StatusOK {
		f.Fatalf("%s: HTTP %d: %s", method, status, reply)
	}
	return reply
}

func (f fixture) call(method, args string) string { return f.callOn("subject", method, args) }

// at follows a path such as error.chain.0.type into a JSON document.
func at(document, path string) any {
	var value any
	json.Unmarshal([]byte(document), &value)
	for _, step := range strings.Split(path, ".") {
		if index, err := strconv.Atoi(step); err == nil {
			if items, _ := value.([]any); index < len(items) {
				value = items[index]
			} else {
				value = nil
			}
		} else {
			fields, _ := value.(map[string]any)
			value = fields[step]
		}
	}
	return value
}

func (f fixture) expect(document, path, want string) {
	f.Helper()
	if got := at(document, path); !reflect.DeepEqual(got, at(`{"v":`+want+`}`, "v")) {
		f.Errorf("%s is %#v, want %s, in %.600s", path, got, want, document)
	}
}

func TestHandshake(t *testing.T) {
	f := serve(t)
	_, reply := f.post("/handshake", "")
	f.expect(reply, "protocol", "1")
	f.expect(reply, "objects.subject.0", `"Fail"`)
	if version, _ := at(reply, "build.go").(string); !strings.HasPrefix(version, "go1") {
		t.Errorf("no Go version in %s", reply)
	}
}

func TestValues(t *testing.T) {
	f := serve(t)
	f.expect(f.call("Sum", "1, [7, 8]"), "results", "[3]")
	f.expect(f.call("Prices", ""), "results.0", `[0.5, "NaN", "+Inf", "-Inf"]`)
	f.expect(f.call("When", ""), "results.0", `"1970-01-01T00:00:00Z"`)
	f.expect(f.call("Holes", ""), "results.0", `[null, {"name": "a"}]`)
	f.expect(f.call("Requirement", ""), "results.0", `{"Key": "k", "complement": true, "values": {"a": {}}, "gte": 4}`)
}

func TestArgumentsComeBackAsTheMethodLeftThem(t *testing.T) {
	f := serve(t)
	reply := f.call("Label", `{"name": "original"}`)
	f.expect(reply, "args", `[{"name": "changed"}]`)
	f.expect(reply, "results", `[{"name": "changed"}]`)
	f.expect(reply, "error", "null")
}

func TestInterfacesAreHandles(t *testing.T) {
	f := serve(t)
	reply := f.call("Greeters", "")
	f.expect(reply, "results.0.type", `"english"`)
	f.expect(reply, "results.0.methods", `["Greet"]`)
	f.expect(reply, "results.0.nil", "false")
	f.expect(reply, "results.1.nil", "true")
	f.expect(reply, "results.2", "null")
	handle := at(reply, "results.0.$handle").(string)
	f.expect(f.callOn(handle, "Greet", `"you"`), "results", `["hello you"]`)
	f.expect(f.call("Use", fmt.Sprintf(`{"$handle": %q}`, handle)), "results", `["hello handle"]`)
}

func TestErrorChains(t *testing.T) {
	f := serve(t)
	for _, each := range []struct{ how, path, want string }{
		{"sentinel", "equals", `["Sentinel"]`},
		{"wrapped", "equals", `[]`},
		{"wrapped", "matches", `["Sentinel"]`},
		{"wrapped", "chain.1.type", `"notFound"`},
		{"wrapped", "chain.1.package", `"provider-conformance/bridge"`},
		{"wrapped", "chain.1.pointer", `true`},
		{"wrapped", "chain.1.fields", `{"Reason": "Gone"}`},
		{"wrapped", "chain.3", `null`},
		{"flattened", "message", `"outer, sentinel"`},
		{"flattened", "chain.1", `null`},
		{"flattened", "matches", `[]`},
		{"joined", "chain.2.type", `"notFound"`},
		{"by-value", "chain.0.pointer", `false`},
		{"typed-nil", "chain.0.nil", `true`},
		{"lookalike", "chain.1.type", `"notFound"`},
		{"endless", "chain.999.type", `"endless"`},
		{"endless", "chain.1000", `null`},
	} {
		f.expect(f.call("Fail", strconv.Quote(each.how)), "error."+each.path, each.want)
	}
}

func TestAPanicIsAnAnswer(t *testing.T) {
	f := serve(t)
	reply := f.call("Panic", "")
	f.expect(reply, "panic.value", `"runtime error: invalid memory address or nil pointer dereference"`)
	if stack, _ := at(reply, "panic.stack").(string); !strings.Contains(stack, "subject.Panic") {
		t.Errorf("the stack does not name the method: %s", stack)
	}
	f.expect(f.call("Sum", "1, []"), "results", "[1]")
}

func TestTheContextOutlivesTheCall(t *testing.T) {
	f := serve(t)
	f.call("Keep", "")
	f.client.CloseIdleConnections()
	select {
	case <-(<-f.contexts).Done():
		t.Error("the context ended with the call")
	case <-time.After(100 * time.Millisecond):
	}
}

func TestCallsThatCannotBeMadeAreRefusedByName(t *testing.T) {
	f := serve(t)
	for body, want := range map[string]string{
		`{`:                                     "bad request",
		`{"object": "nobody"}`:                  `no object "nobody"`,
		`{"object":"subject","method":"No"}`:    `no method "No"`,
		`{"object":"subject","method":"Label"}`: "takes 1 arguments, got 0",
		`{"object":"subject","method":"Label","args":[3]}`:              "argument 1 is not a *bridge.claim",
		`{"object":"subject","method":"Use","args":[{"$handle":"#9"}]}`: `handle "#9" is unknown`,
		`{"object":"subject","method":"Ring"}`:                          "contains itself",
	} {
		if status, text := f.post("/call", body); status != http.StatusBadRequest || !strings.Contains(text, want) {
			t.Errorf("%s gave HTTP %d %q, want 400 with %q", body, status, text, want)
		}
	}
}

func TestServeNeedsItsSocket(t *testing.T) {
	t.Setenv(SocketVariable, "")
	if err := new(Server).Serve(context.Background()); err == nil || !strings.Contains(err.Error(), SocketVariable) {
		t.Errorf("got %v", err)
	}
}
