openapi: 3.0.3
info: {title: seckill, version: "1"}
paths: {}
