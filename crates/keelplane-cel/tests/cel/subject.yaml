# What `self` is in the tables.
schema:
  type: object
  properties:
    word: {type: string, maxLength: 20}
    mode: {type: string, enum: [Fast, Thorough]}
    three: {type: integer}
    absent: {type: integer}
    ratio: {type: number}
    port: {x-kubernetes-int-or-string: true, maxLength: 9}
    at: {type: string, format: date-time}
    day: {type: string, format: date}
    wait: {type: string, format: duration}
    blob: {type: string, format: byte, maxLength: 12}
    ints: {type: array, maxItems: 5, items: {type: integer}}
    none: {type: array, maxItems: 5, items: {type: integer}}
    tags: {type: array, maxItems: 6, x-kubernetes-list-type: set, items: {type: string, maxLength: 10}}
    counts: {type: object, maxProperties: 4, additionalProperties: {type: integer}}
    inner: {type: object, properties: {a: {type: integer}, a-b: {type: integer}, a__b: {type: integer}, for: {type: integer}}}
    free: {x-kubernetes-preserve-unknown-fields: true}
    ports:
      type: array
      maxItems: 3
      x-kubernetes-list-type: map
      x-kubernetes-list-map-keys: [name]
      items: {type: object, required: [name], properties: {name: {type: string, maxLength: 8}, number: {type: integer}}}
value:
  word: señor
  mode: Fast
  three: 3
  ratio: 4
  port: web
  at: "2024-02-29T23:10:05.250-03:30"
  day: "2024-03-01"
  wait: 2d
  blob: b2s=
  ints: [4, 9, 2]
  none: []
  tags: [red, blue]
  counts: {a: 1, b.c: 2}
  inner: {a: 1, a-b: 2, a__b: 3, for: 4}
  free: {x: 1}
  ports: [{name: web, number: 80}, {name: dns, number: 53}]
