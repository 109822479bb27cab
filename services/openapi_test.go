package services_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"github.com/seckill/seckill/services"
)

func document() *openapi3.T { return must(openapi3.NewLoader().LoadFromFile("openapi.yaml")) }

// routes are the operations of the document, each under a pattern such as "GET /v1/orders/{id}".
type routes struct {
	matcher   *http.ServeMux
	byPattern map[string]*routers.Route
}

// contract is the document with its open sets closed, so that a field or a value that it does not mention fails the test.
var contract = sync.OnceValue(func() routes {
	doc := document()
	for _, schema := range doc.Components.Schemas {
		closeSets(schema.Value)
	}
	all := routes{http.NewServeMux(), map[string]*routers.Route{}}
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			all.matcher.Handle(method+" "+path, http.NotFoundHandler())
			all.byPattern[method+" "+path] = &routers.Route{Spec: doc, Path: path, PathItem: item, Method: method, Operation: operation}
		}
	}
	return all
})

func closeSets(schema *openapi3.Schema) {
	if values, open := schema.Extensions["x-extensible-enum"].([]any); open {
		schema.Enum = values
	}
	for _, property := range schema.Properties {
		schema.AdditionalProperties.Has = new(false)
		closeSets(property.Value)
	}
}

// judge holds a reply against the document, and a request that succeeded too.
func (all routes) judge(req *http.Request, sent []byte, r reply) error {
	_, pattern := all.matcher.Handler(req)
	route := all.byPattern[pattern]
	if route == nil {
		if r.status != http.StatusNotFound && r.status != http.StatusMethodNotAllowed {
			return errors.New("the document has no such operation")
		}
		route = all.byPattern["GET /v1/products"] // for the problems that all operations share
	}
	err := openapi3filter.ValidateResponse(req.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: req, Route: route},
		Status:                 r.status, Header: r.header, Body: io.NopCloser(strings.NewReader(r.body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true},
	})
	switch {
	case err != nil:
		return err
	case r.Code != "":
		return judgeProblem(route.Operation.Responses, r)
	default:
		return judgeRequest(route.Operation, req, sent)
	}
}

func judgeProblem(responses *openapi3.Responses, r reply) error {
	code := "`" + r.Code + "`"
	listed := slices.ContainsFunc(strings.Split(*responses.Default().Value.Description, "\n"), func(line string) bool {
		return containsAll(line, strconv.Itoa(r.status), code)
	})
	if own := responses.Status(r.status); own != nil {
		listed = strings.Contains(*own.Value.Description, code)
	}
	retryable := r.status == http.StatusTooManyRequests || r.status == http.StatusServiceUnavailable
	switch {
	case !listed:
		return errors.New("the document does not list this code with this status")
	case r.Status != float64(r.status) || r.RequestID != r.header.Get("X-Request-Id"):
		return errors.New("the problem disagrees with its status line or its X-Request-Id")
	case retryable != (r.header.Get("Retry-After") != ""):
		return errors.New("429 and 503, and only they, must have Retry-After")
	case leak.MatchString(r.Detail):
		return errors.New("the detail gives something away")
	}
	return nil
}

func judgeRequest(operation *openapi3.Operation, req *http.Request, sent []byte) error {
	for name := range req.URL.Query() {
		if operation.Parameters.GetByInAndName("query", name) == nil {
			return errors.New("the document lacks the parameter " + strconv.Quote(name))
		}
	}
	if sent == nil {
		return nil
	}
	if operation.RequestBody == nil {
		return errors.New("the document gives this operation no body")
	}
	var body any
	if err := json.Unmarshal(sent, &body); err != nil {
		return err
	}
	return operation.RequestBody.Value.Content.Get("application/json").Schema.Value.VisitJSON(body)
}

func TestTheDocumentIsValidOpenAPI(t *testing.T) {
	if err := document().Validate(t.Context()); err != nil {
		t.Error(err)
	}
}

func TestTheDocumentListsExactlyTheRoutesOfEachService(t *testing.T) {
	for _, service := range []services.Name{services.Order, services.Inventory, services.Payment} {
		var documented []string
		for pattern, route := range contract().byPattern {
			if tag := route.Operation.Tags[0]; tag == string(service) || tag == "operations" {
				documented = append(documented, strings.ReplaceAll(pattern, "{id}", ":id"))
			}
		}
		slices.Sort(documented)
		if served := services.Routes(service); !slices.Equal(served, documented) {
			t.Errorf("%s serves\n%q\nand the document has\n%q", service, served, documented)
		}
	}
}

func everyServiceServesTheDocument(s shop) {
	var written any
	s.check(json.Unmarshal(must(json.Marshal(document())), &written))
	for _, instance := range s.All() {
		doc, err := openapi3.NewLoader().LoadFromData([]byte(s.send(nobody, "GET /openapi.json", nil, via(instance)).is("200").body))
		s.check(err)
		var served any
		s.check(json.Unmarshal(must(json.Marshal(doc)), &served))
		equal(s, instance.Name+" serves what was written", reflect.DeepEqual(served, written), true)
	}
}
