# The format is described in common.yml.
utils:
  variable:
    any: [{ kind: identifier }, { kind: field_access }, { kind: method_invocation }, { kind: array_access }]
    not: { matches: constant-name }
  built-string:
    any:
      - kind: binary_expression
        all:
          - has: { field: operator, regex: '^\+$' }
          - has: { kind: string_literal, stopBy: { not: { kind: binary_expression } } }
          - has: { matches: variable, stopBy: { not: { kind: binary_expression } } }
      - kind: method_invocation
        any:
          - regex: ^String\.format\(
          - { has: { field: name, regex: '^formatted$' } }
        has: { field: arguments, has: { matches: variable } }
  takes-a-variable:
    has: { field: arguments, has: { nthChild: 1, any: [{ matches: variable }, { matches: built-string }] } }
  function:
    any: [{ kind: method_declaration }, { kind: constructor_declaration }, { kind: lambda_expression }]
  # $F is closed, or handed to something that outlives the method.
  looked-after:
    pattern: $F
    kind: identifier
    any:
      - inside: { kind: method_invocation, has: { field: name, regex: '^close$' } }
      - inside: { any: [{ kind: return_statement }, { kind: resource }, { kind: method_reference }, { kind: ternary_expression }] }
      - inside: { kind: assignment_expression, field: right }
      - inside: { kind: variable_declarator, field: value }
      - inside: { kind: argument_list, inside: { any: [{ kind: object_creation_expression }, { has: { field: name, regex: '(?i)close|release|^(add|put|set|register|wrap)' } }] } }

checks:
  - id: sql-from-string
    triggers: [SELECT, INSERT, UPDATE, DELETE, WHERE, VALUES, TABLE, "ORDER BY", "AND ", "OR ", "select ", "insert into", "update ", "delete from", "where "]
    uses: [sql-text, sql-value-appended, escaped, constant-name, variable, built-string]
    rule:
      all: [{ matches: built-string }, { matches: sql-text }]
    precise:
      not: { matches: escaped }
      any:
        - matches: sql-value-appended
        - { kind: method_invocation, regex: '(\w\s*(=|<|>|<=|>=|<>|!=)|\b(LIKE|like)|(VALUES|values)\s*\()\s*(''(%%)?)?%s' }

  - id: shell-from-string
    triggers: [.exec(, '"-c"', '"/c"']
    uses: [escaped, constant-name, variable, built-string, function]
    rule:
      any:
        - kind: method_invocation
          all:
            - has: { field: name, regex: '^exec$' }
            - has: { field: object, regex: '(?i)runtime|^rt$' }
            - has: { field: arguments, has: { nthChild: 1, any: [{ matches: variable }, { matches: built-string }] } }
        - any: [{ kind: argument_list }, { kind: array_initializer }]
          regex: '"([\w/]*/)?(sh|bash|zsh|cmd|cmd\.exe)",\s*"[-/]c"'
          has: { any: [{ matches: variable }, { matches: built-string }], follows: { regex: '^"[-/]c"$', stopBy: { not: { regex: "^,$" } } } }
    precise:
      not: { matches: escaped }
      has: { matches: built-string, stopBy: { not: { kind: argument_list } } }

  - id: eval
    triggers: [.eval(, .evaluate(, .parseExpression(]
    uses: [outside-input, constant-name, variable, built-string, takes-a-variable]
    rule:
      kind: method_invocation
      regex: (?i:engine\w*(\([^)]*\))?)\.eval\(|(?i:shell(\(\))?)\.evaluate\(|\.parseExpression\(
      has: { field: name, regex: '^(eval|evaluate|parseExpression)$' }
      matches: takes-a-variable
    precise:
      matches: outside-input

  - id: unsafe-deserialisation
    triggers: [ObjectInputStream, XMLDecoder, DefaultTyping]
    uses: [outside-input, function]
    rule:
      any:
        - kind: object_creation_expression
          has: { field: type, regex: '\b(ObjectInputStream|XMLDecoder)$' }
          not: { inside: { matches: function, regex: 'setObjectInputFilter', stopBy: end } }
        - { kind: method_invocation, has: { field: name, regex: '^enableDefaultTyping$' } }
    precise:
      matches: outside-input

  - id: tls-check-off
    triggers: [checkServerTrusted, HostnameVerifier, HOSTNAME_VERIFIER, TrustAllStrategy, InsecureTrustManagerFactory, hostnameVerifier, "return true"]
    uses: [function]
    rule:
      any:
        - kind: method_declaration
          all:
            - has: { field: name, regex: '^checkServerTrusted$' }
            - has: { field: body, not: { has: { not: { regex: '^([{}]$|/[/*])' } } } }
        - { kind: method_declaration, regex: '\bverify\s*\([^)]*SSLSession[^)]*\)\s*\{\s*return\s+true;\s*\}$' }
        - kind: method_invocation
          all:
            - has: { field: name, regex: '(?i)hostnameVerifier$' }
            - has: { field: arguments, regex: '->\s*true\s*\)$' }
        - { kind: field_access, regex: '\b(NoopHostnameVerifier|TrustAllStrategy|InsecureTrustManagerFactory)\.INSTANCE$|\.ALLOW_ALL_HOSTNAME_VERIFIER$' }
        - { kind: object_creation_expression, has: { field: type, regex: '\b(NoopHostnameVerifier|TrustAllStrategy)$' } }
    precise:
      # A condition or a frank name shows an option that the user has to ask for.
      not:
        inside:
          stopBy: end
          any:
            - kind: if_statement
            - kind: ternary_expression
            - any: [{ kind: class_declaration }, { kind: method_declaration }, { kind: variable_declarator }]
              has: { field: name, regex: '(?i)insecure|unsafe|dummy|noop|bogus' }

  - id: unescaped-html
    triggers: [.print, .write(, .append(, "</"]
    uses: [escaped, outside-input, constant-name, variable, built-string]
    rule:
      kind: method_invocation
      all:
        - has: { field: name, regex: '^(print|println|write|append)$' }
        - has: { field: object, regex: 'getWriter\(\)$|^(out|writer)$' }
        - has: { field: arguments, has: { any: [{ matches: built-string, regex: '</?[a-z]\w*[ >]' }, { kind: method_invocation, regex: '^\w+\.getParameter\(' }] } }
      not: { matches: escaped }
    precise:
      matches: outside-input

  - id: unclosed-resource
    triggers: [Stream(, Reader(, Writer(, Socket(, File(, getConnection(]
    uses: [function, looked-after]
    rule:
      kind: variable_declarator
      all:
        - inside: { kind: local_variable_declaration }
        - has:
            field: value
            any: [{ kind: object_creation_expression }, { kind: method_invocation }]
            regex: ^(new\s+\w*(Stream|Reader|Writer|Scanner)\(\s*)*(new\s+(File(InputStream|OutputStream|Reader|Writer)|RandomAccessFile|ZipFile|JarFile|(Server)?Socket)|Files\.new(InputStream|OutputStream|BufferedReader|BufferedWriter)|(DriverManager|\w*[dD]ataSource)\.getConnection)\([^;]*\)$
        - has: { field: name, pattern: $F }
        - not: { inside: { matches: function, stopBy: end, has: { matches: looked-after, stopBy: end } } }
    precise:
      all:
        - has: { field: value, kind: object_creation_expression }
        - has: { field: name, pattern: $F }
        - not: { inside: { matches: function, stopBy: end, has: { kind: argument_list, stopBy: end, has: { pattern: $F } } } }

  - id: swallowed-error
    triggers: [catch]
    rule:
      kind: catch_clause
      has: { field: body, regex: '^\{\s*\}$' }
      not: { has: { kind: catch_formal_parameter, has: { field: name, regex: '(?i)^(_|ignore|expected|unused|tolerated)' } } }
    precise:
      has: { kind: catch_formal_parameter, regex: '^(final\s+)?(Exception|Throwable)\s' }
      # Failing to close is commonly ignored.
      not: { inside: { has: { field: body, regex: '(?i)close' } } }

  - id: query-in-loop
    triggers: [.execute, .query, Query(, .find, .getReferenceById(]
    rule:
      kind: method_invocation
      any:
        - has: { field: name, regex: '^(executeQuery|executeUpdate|createQuery|createNativeQuery|queryFor\w+)$' }
        - all:
            - has: { field: name, regex: '^(find\w*|query|getReferenceById)$' }
            - has: { field: object, regex: '(?i)(repository|repo|dao|entityManager|jdbcTemplate)$|^em$' }
      inside:
        stopBy: { any: [{ kind: method_declaration }, { kind: class_body }] }
        field: body
        any:
          - any: [{ kind: enhanced_for_statement }, { kind: for_statement }, { kind: while_statement }]
          - { kind: lambda_expression, inside: { inside: { kind: method_invocation, regex: '\.stream\(\)|\.forEach\(', has: { field: name, regex: '^(forEach|map|filter)$' } } } }
