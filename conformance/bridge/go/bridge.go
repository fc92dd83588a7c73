// Package bridge serves Go objects as JSON over HTTP on a unix socket, so that provider-conformance can call them.
// docs/bridge.md specifies the protocol.
//
// It is one file that imports the standard library only, so adding it to a build moves no dependency.
//
// SPDX-License-Identifier: Apache-2.0
package bridge

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net"
	"net/http"
	"os"
	"reflect"
	"runtime/debug"
	"sort"
	"sync"
)

// Protocol is the version that the handshake announces.
const Protocol = 1

// SocketVariable is the environment variable that names the socket.
const SocketVariable = "CONFORMANCE_SOCKET"

const (
	longestChain = 1000
	deepestValue = 64
)

// Server serves named objects. Set its fields, then call Serve.
type Server struct {
	// Objects are what can be called, by name.
	Objects map[string]any
	// Sentinels are compared with every returned error, by == and by errors.Is.
	Sentinels map[string]error
	// ErrorTypes holds one value of each type that the real caller looks for with errors.As. An error with an As
	// method can answer to such a type without wrapping it, so walking its chain is not enough.
	ErrorTypes []error

	mu      sync.Mutex
	handles map[string]any
}

type object = map[string]any

var (
	contextType   = reflect.TypeOf((*context.Context)(nil)).Elem()
	errorType     = reflect.TypeOf((*error)(nil)).Elem()
	marshalerType = reflect.TypeOf((*json.Marshaler)(nil)).Elem()
)

// Serve answers on the socket until ctx ends. Methods get ctx itself, never one that ends with the call: work
// that they start may outlive them.
func (s *Server) Serve(ctx context.Context) error {
	path := os.Getenv(SocketVariable)
	if path == "" {
		return fmt.Errorf("%s is not set: this build is meant to be started by provider-conformance", SocketVariable)
	}
	listener, err := net.Listen("unix", path)
	if err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.HandleFunc("/handshake", func(w http.ResponseWriter, _ *http.Request) { respond(w, s.handshake(), nil) })
	mux.HandleFunc("/call", func(w http.ResponseWriter, r *http.Request) {
		reply, err := s.call(ctx, r)
		respond(w, reply, err)
	})
	server := &http.Server{Handler: mux}
	go func() {
		<-ctx.Done()
		server.Close()
	}()
	if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

func respond(w http.ResponseWriter, reply object, err error) {
	var body []byte
	if err == nil {
		body, err = json.Marshal(reply)
	}
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.Write(body)
}

func (s *Server) handshake() object {
	objects := object{}
	for name, served := range s.Objects {
		objects[name] = methodsOf(reflect.TypeOf(served))
	}
	build := object{}
	if info, ok := debug.ReadBuildInfo(); ok {
		deps := []object{}
		for _, dep := range info.Deps {
			deps = append(deps, describeModule(dep))
		}
		build = object{"go": info.GoVersion, "main": describeModule(&info.Main), "deps": deps}
	}
	return object{"protocol": Protocol, "build": build, "objects": objects}
}

func describeModule(module *debug.Module) object {
	if module == nil {
		return nil
	}
	return object{"path": module.Path, "version": module.Version, "replace": describeModule(module.Replace)}
}

func methodsOf(t reflect.Type) []string {
	names := []string{}
	for i := 0; t != nil && i < t.NumMethod(); i++ {
		names = append(names, t.Method(i).Name)
	}
	return names
}

// Calling.

// call returns an error only if the call could not be made, or its results could not be sent. What the method
// did, a panic included, is in the reply.
func (s *Server) call(ctx context.Context, r *http.Request) (reply object, err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("the bridge could not encode the results: %v", value)
		}
	}()
	var request struct {
		Object, Method string
		Args           []json.RawMessage
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil {
		return nil, fmt.Errorf("bad request: %w", err)
	}
	receiver := s.lookUp(request.Object)
	if receiver == nil {
		return nil, fmt.Errorf("no object %q", request.Object)
	}
	method := reflect.ValueOf(receiver).MethodByName(request.Method)
	if !method.IsValid() {
		return nil, fmt.Errorf("%T has no method %q", receiver, request.Method)
	}
	in, err := s.arguments(ctx, method.Type(), request.Args)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", request.Method, err)
	}

	out, panicked := invoke(method, in)
	reply = object{"panic": panicked}
	if last := len(out) - 1; last >= 0 && method.Type().Out(last) == errorType {
		if !out[last].IsNil() {
			reply["error"] = s.describeError(out[last].Interface().(error))
		}
		out = out[:last]
	}
	reply["results"] = s.encodeAll(out)
	reply["args"] = s.encodeAll(in[len(in)-len(request.Args):])
	return reply, nil
}

func (s *Server) lookUp(name string) any {
	if served, ok := s.Objects[name]; ok {
		return served
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.handles[name]
}

func (s *Server) arguments(ctx context.Context, method reflect.Type, args []json.RawMessage) ([]reflect.Value, error) {
	var in []reflect.Value
	if method.NumIn() > 0 && method.In(0) == contextType {
		in = append(in, reflect.ValueOf(ctx))
	}
	if wanted := method.NumIn() - len(in); wanted != len(args) {
		return nil, fmt.Errorf("takes %d arguments, got %d", wanted, len(args))
	}
	for i, raw := range args {
		value := reflect.New(method.In(len(in))).Elem()
		if err := s.decode(raw, value); err != nil {
			return nil, fmt.Errorf("argument %d is not a %s: %w", i+1, value.Type(), err)
		}
		in = append(in, value)
	}
	return in, nil
}

func (s *Server) decode(raw json.RawMessage, into reflect.Value) error {
	var reference struct {
		Handle string `json:"$handle"`
	}
	if into.Kind() != reflect.Interface || json.Unmarshal(raw, &reference) != nil || reference.Handle == "" {
		return json.Unmarshal(raw, into.Addr().Interface())
	}
	held := reflect.ValueOf(s.lookUp(reference.Handle))
	if !held.IsValid() || !held.Type().AssignableTo(into.Type()) {
		return fmt.Errorf("handle %q is unknown or of another type", reference.Handle)
	}
	into.Set(held)
	return nil
}

func invoke(method reflect.Value, in []reflect.Value) (out []reflect.Value, panicked object) {
	returned := false
	defer func() {
		if value := recover(); !returned {
			panicked = object{"value": fmt.Sprint(value), "stack": string(debug.Stack())}
		}
	}()
	if method.Type().IsVariadic() {
		out = method.CallSlice(in)
	} else {
		out = method.Call(in)
	}
	returned = true
	return out, nil
}

// Errors. They are told apart by type and identity, never by message.

func (s *Server) describeError(err error) object {
	links := unwrapAll(err, nil)
	for _, example := range s.ErrorTypes {
		target := reflect.New(reflect.TypeOf(example))
		if !hasType(links, target.Elem().Type()) && holds(links, func() bool { return errors.As(err, target.Interface()) }) {
			links = append(links, target.Elem().Interface().(error))
		}
	}
	chain := []object{}
	for _, link := range links {
		chain = append(chain, s.describeLink(link))
	}
	equals, matches := []string{}, []string{}
	for name, sentinel := range s.Sentinels {
		if holds(links, func() bool { return err == sentinel }) {
			equals = append(equals, name)
		}
		if holds(links, func() bool { return errors.Is(err, sentinel) }) {
			matches = append(matches, name)
		}
	}
	sort.Strings(equals)
	sort.Strings(matches)
	return object{"message": fmt.Sprint(err), "chain": chain, "equals": equals, "matches": matches}
}

// unwrapAll appends err and all that it wraps, in the order in which errors.As visits them.
func unwrapAll(err error, links []error) (all []error) {
	if err == nil || len(links) >= longestChain {
		return links
	}
	all = append(links, err)
	defer func() { _ = recover() }() // Unwrap on a typed nil.
	switch wrapper := err.(type) {
	case interface{ Unwrap() error }:
		all = unwrapAll(wrapper.Unwrap(), all)
	case interface{ Unwrap() []error }:
		for _, inner := range wrapper.Unwrap() {
			all = unwrapAll(inner, all)
		}
	}
	return all
}

// holds runs a test that could panic on a typed nil, or loop for ever on a chain with no end.
func holds(links []error, test func() bool) (result bool) {
	defer func() { _ = recover() }()
	return len(links) < longestChain && test()
}

func hasType(links []error, t reflect.Type) bool {
	for _, link := range links {
		if reflect.TypeOf(link) == t {
			return true
		}
	}
	return false
}

func (s *Server) describeLink(link error) object {
	value := reflect.ValueOf(link)
	described := describeType(value)
	described["message"] = fmt.Sprint(link)
	fields := object{}
	if value = reflect.Indirect(value); value.Kind() == reflect.Struct {
		for i := 0; i < value.NumField(); i++ {
			if field := value.Type().Field(i); field.IsExported() && isPlain(field.Type, 0) {
				fields[field.Name] = s.encode(value.Field(i), 0)
			}
		}
	}
	described["fields"] = fields
	return described
}

func describeType(value reflect.Value) object {
	t, pointer := value.Type(), value.Kind() == reflect.Pointer
	if pointer {
		t = t.Elem()
	}
	return object{"package": t.PkgPath(), "type": t.Name(), "pointer": pointer, "nil": pointer && value.IsNil()}
}

// Values.

func (s *Server) encodeAll(values []reflect.Value) []any {
	encoded := []any{}
	for _, value := range values {
		encoded = append(encoded, s.encode(value, 0))
	}
	return encoded
}

func (s *Server) encode(value reflect.Value, depth int) any {
	if depth > deepestValue {
		panic(fmt.Sprintf("a %s is nested too deeply, or contains itself", value.Type()))
	}
	switch value.Kind() {
	case reflect.Pointer, reflect.Interface, reflect.Map, reflect.Slice:
		if value.IsNil() {
			return nil
		}
	}
	if encoded, ok := marshalItself(value); ok {
		return encoded
	}
	switch value.Kind() {
	case reflect.Interface:
		if value.NumMethod() > 0 {
			return s.newHandle(value.Elem())
		}
		return s.encode(value.Elem(), depth+1)
	case reflect.Pointer:
		return s.encode(value.Elem(), depth+1)
	case reflect.Struct:
		fields := object{}
		for i := 0; i < value.NumField(); i++ {
			if field := value.Type().Field(i); field.IsExported() || isPlain(field.Type, 0) {
				fields[field.Name] = s.encode(value.Field(i), depth+1)
			}
		}
		return fields
	case reflect.Map:
		entries := object{}
		for entry := value.MapRange(); entry.Next(); {
			entries[fmt.Sprint(s.encode(entry.Key(), depth+1))] = s.encode(entry.Value(), depth+1)
		}
		return entries
	case reflect.Slice, reflect.Array:
		items := make([]any, value.Len())
		for i := range items {
			items[i] = s.encode(value.Index(i), depth+1)
		}
		return items
	}
	return encodeScalar(value)
}

func encodeScalar(value reflect.Value) any {
	switch {
	case value.Kind() == reflect.String:
		return value.String()
	case value.Kind() == reflect.Bool:
		return value.Bool()
	case value.CanInt():
		return value.Int()
	case value.CanUint():
		return value.Uint()
	case value.CanFloat() && (math.IsNaN(value.Float()) || math.IsInf(value.Float(), 0)):
		return fmt.Sprint(value.Float())
	case value.CanFloat():
		return value.Float()
	}
	return nil // Functions and channels.
}

// marshalItself leaves to encoding/json the types that were written for it, such as Kubernetes objects.
func marshalItself(value reflect.Value) (json.RawMessage, bool) {
	if value.Kind() == reflect.Interface || !value.CanInterface() {
		return nil, false
	}
	if !value.Type().Implements(marshalerType) && !hasJSONTags(value.Type()) {
		return nil, false
	}
	encoded, err := json.Marshal(value.Interface())
	return encoded, err == nil
}

func hasJSONTags(t reflect.Type) bool {
	for i := 0; t.Kind() == reflect.Struct && i < t.NumField(); i++ {
		if _, ok := t.Field(i).Tag.Lookup("json"); ok {
			return true
		}
	}
	return false
}

// isPlain picks the unexported fields that are sent: scalars, and pointers to or collections of them. That
// takes in a scheduling.Requirement's operator and values, and leaves out locks, caches and clients.
func isPlain(t reflect.Type, depth int) bool {
	switch t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array, reflect.Map:
		return depth < 4 && isPlain(t.Elem(), depth+1)
	case reflect.Struct:
		return depth > 0 && t.NumField() == 0 // The members of a set.
	case reflect.Interface, reflect.Func, reflect.Chan, reflect.UnsafePointer:
		return false
	}
	return true
}

func (s *Server) newHandle(value reflect.Value) object {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.handles == nil {
		s.handles = map[string]any{}
	}
	name := fmt.Sprintf("#%d", len(s.handles)+1)
	s.handles[name] = value.Interface()
	described := describeType(value)
	described["$handle"], described["methods"] = name, methodsOf(value.Type())
	return described
}
