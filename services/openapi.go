package services

import (
	_ "embed"
	"net/http"
	"sync"

	"github.com/gin-gonic/gin"
	"github.com/goccy/go-yaml"
)

// One document describes all three services, as a client sees them behind a gateway.
//
//go:embed openapi.yaml
var openAPI []byte

func openAPIHandler() gin.HandlerFunc {
	document := sync.OnceValues(func() ([]byte, error) { return yaml.YAMLToJSON(openAPI) })
	return func(c *gin.Context) {
		if text, err := document(); err == nil {
			c.Data(http.StatusOK, "application/json", text)
		} else {
			c.AbortWithStatus(http.StatusInternalServerError)
		}
	}
}
