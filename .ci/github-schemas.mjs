// Validates what the fake GitHub recorded. Run by check-github-schemas.
// Usage: node github-schemas.mjs TOOLS RECORDING

import { readFileSync, readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { join, resolve } from "node:path";
import { isDeepStrictEqual } from "node:util";

/** @typedef {any} Json What was read from a schema or a recording, whose shape this script checks. */

const [tools, recording] = process.argv.slice(2);
const load = createRequire(resolve(tools, "index.js"));
const graphql = load("graphql");
/** @param {string} path */
const published = (path) => JSON.parse(readFileSync(join(tools, "node_modules/@octokit", path), "utf8"));

const rest = published("openapi/generated/api.github.com.json");
const webhooks = published("openapi-webhooks/generated/api.github.com.json");
const introspection = published("graphql-schema/schema.json");
// The published schema deprecates some interface fields, which graphql 17 refuses. Queries are still validated.
const graph = graphql.buildClientSchema(introspection.data ?? introspection, { assumeValid: true });

// The one place where the schema is wrong: GitHub gives an outdated comment a null line.
for (const name of ["review-comment", "pull-request-review-comment"]) {
  rest.components.schemas[name].properties.line.nullable = true;
}

const ajv = load("ajv-formats")(new (load("ajv"))({ strict: false, logger: false, inlineRefs: false }));
ajv.addSchema({ components: { schemas: plain(rest.components.schemas, "rest") } }, "rest");
ajv.addSchema({ components: { schemas: plain(webhooks.components.schemas, "webhooks") } }, "webhooks");

/**
 * Turns OpenAPI's `nullable` into JSON Schema, and ties references to their document.
 * @param {Json} node
 * @param {string} document
 * @returns {Json}
 */
function plain(node, document) {
  if (Array.isArray(node)) return node.map((item) => plain(item, document));
  if (node === null || typeof node !== "object") return node;
  const kept = Object.entries(node).filter(([key]) => !["nullable", "example", "examples"].includes(key));
  const entries = kept.map(([key, value]) =>
    [key, key === "$ref" ? document + value : plain(value, document)]);
  const schema = Object.fromEntries(entries);
  return node.nullable === true ? { if: { type: "null" }, else: schema } : schema;
}

const compiled = new Map();
/**
 * @param {string} what
 * @param {Json} schema
 * @param {string} document
 * @param {Json} value
 * @returns {string[]}
 */
function faults(what, schema, document, value) {
  if (!compiled.has(schema)) compiled.set(schema, ajv.compile(plain(schema, document)));
  const validate = compiled.get(schema);
  return validate(value) ? [] : [ajv.errorsText(validate.errors, { dataVar: what })];
}

/** @param {Json} node */
const follow = (node) =>
  node?.$ref ? String(node.$ref).split("/").slice(1).reduce((at, key) => at[key], rest) : node;

/** Those with fewer parameters come first, so `issues/comments/ID` beats `issues/N/X`. */
const routes = Object.keys(rest.paths)
  .sort((one, other) => one.split("{").length - other.split("{").length)
  .map((template) => {
    const pattern = template.replace(/\{(path|basehead)\}/, ".+").replace(/\{[^}]+\}/g, "[^/]+");
    return { template, pattern: new RegExp(`^/api/v3${pattern}$`) };
  });

/** @param {Json} entry */
function routeOf({ method, path }) {
  const named = path.replace("/repositories/1/", "/repos/acme/shop/");
  /** @param {string} template */
  const operation = (template) => rest.paths[template][method.toLowerCase()];
  const route = routes.find(({ template, pattern }) => operation(template) && pattern.test(named));
  return route && { name: `${method} ${route.template}`, operation: operation(route.template) };
}

/**
 * The schemas allow any extra field, which would let a misspelt one through.
 * @param {Json} schema
 * @param {Json} value
 * @returns {string[]}
 */
function unknownFields(schema, value) {
  /** @type {Json[]} */
  const choices = schema.oneOf ?? schema.anyOf ?? [];
  if (Array.isArray(value)) return value.flatMap((item) => unknownFields(schema.items ?? {}, item));
  if (value === null || typeof value !== "object") return [];
  const known = Object.assign({}, schema.properties, ...choices.map((choice) => choice.properties));
  return Object.entries(value).flatMap(([name, field]) =>
    name in known ? unknownFields(known[name], field) : [`the request has the unknown field ${name}`]);
}

/**
 * @param {Json} operation
 * @param {Json} entry
 * @returns {string[]}
 */
function checkRequest(operation, { query, request }) {
  const parameters = [...(operation.parameters ?? [])].map((parameter) => follow(parameter).name);
  const unknown = Object.keys(query).filter((name) => !parameters.includes(name));
  const found = unknown.map((name) => `the request has the unknown parameter ${name}`);
  if (request === null && !operation.requestBody?.required) return found;
  const schema = operation.requestBody?.content["application/json"].schema;
  if (!schema) return [...found, "the request has a body, and takes none"];
  return [...found, ...faults("request", schema, "rest", request), ...unknownFields(schema, request)];
}

/**
 * @param {Json} operation
 * @param {Json} entry
 * @returns {string[]}
 */
function checkReply(operation, { status, reply }) {
  if (reply === null) return [];
  // Most operations leave out the errors that any call can give.
  const usual = status >= 400 ? rest.components.schemas["basic-error"] : undefined;
  const schema = follow(operation.responses[status])?.content?.["application/json"]?.schema ?? usual;
  return schema ? faults("reply", schema, "rest", reply) : [`${status} is not one of its answers`];
}

/**
 * Running the query over the reply gives the reply back only if it is just what was selected.
 * @param {Json} entry
 * @returns {string[]}
 */
function checkGraphql({ request, reply, status }) {
  const document = graphql.parse(request.query);
  const rules = [...graphql.specifiedRules, graphql.NoDeprecatedCustomRule];
  const invalid = graphql.validate(graph, document, rules);
  if (invalid.length > 0) return [...invalid].map((error) => error.message);
  if (status !== 200) return [];
  const result = graphql.executeSync({
    schema: graph, document, variableValues: request.variables, rootValue: reply.data,
  });
  if (result.errors) return [...result.errors].map((error) => error.message);
  const isSame = isDeepStrictEqual(JSON.parse(JSON.stringify(result.data)), reply.data);
  return isSame ? [] : ["the reply is not what the query selects"];
}

/**
 * @param {Json} entry
 * @returns {[string, string[]]}
 */
function checkEvent({ event, payload }) {
  const name = [event, payload.action].filter(Boolean).join("-").replaceAll("_", "-");
  const schema = webhooks.webhooks[name]?.post.requestBody.content["application/json"].schema;
  return [`event ${name}`, schema ? faults("payload", schema, "webhooks", payload) : ["it is unknown"]];
}

/**
 * @param {Json} entry
 * @returns {[string, string[]]} The entry's kind, and what is wrong with it.
 */
function check(entry) {
  if (entry.event) return checkEvent(entry);
  if (entry.path === "/api/graphql") {
    return [`GraphQL ${entry.request.query.match(/\{\s*(\w+)/)[1]}`, checkGraphql(entry)];
  }
  const route = routeOf(entry);
  if (!route) return [`${entry.method} ${entry.path}`, ["there is no such operation"]];
  // Tests of the fake itself send bad requests on purpose, under another name.
  const ours = entry.agent.startsWith("firstpass") ? checkRequest(route.operation, entry) : [];
  return [route.name, [...ours, ...checkReply(route.operation, entry)]];
}

/**
 * Each spoils a recorded entry in a way that must be noticed, or the check proves nothing.
 * @param {Json[]} entries
 */
function unnoticedDamage(entries) {
  /** @param {Json} it */
  const isReview = (it) => it.status === 200 && it.agent.startsWith("firstpass") && it.request?.comments?.length;
  /** @param {Json} it */
  const isViewer = (it) => it.reply?.data?.viewer;
  /** @type {[string, (entry: Json) => unknown, (entry: Json) => unknown][]} */
  const damages = [
    ["an unknown path", isReview, (it) => (it.path += "/extra/parts/here")],
    ["a wrong value", isReview, (it) => (it.request.event = "APPROVED")],
    ["a misspelt field", isReview, (it) => (it.request.comments[0].startLine = 1)],
    ["an unknown parameter", isReview, (it) => (it.query.limit = "1")],
    ["a wrong status", isReview, (it) => (it.status = 201)],
    ["an incomplete reply", isReview, (it) => delete it.reply.user.login],
    ["a wrong query", isViewer, (it) => (it.request.query = "query { viewer { slug } }")],
    ["a field that was not selected", isViewer, (it) => (it.reply.data.viewer.id = "1")],
    ["an incomplete event", (it) => it.payload?.pull_request, (it) => delete it.payload.pull_request.head],
  ];
  return damages.flatMap(([name, suits, spoil]) => {
    const entry = structuredClone(entries.find((it) => suits(it) && check(it)[1].length === 0));
    if (!entry) return [`nothing was recorded in which to try ${name}`];
    spoil(entry);
    return check(entry)[1].length > 0 ? [] : [`${name} went unnoticed`];
  });
}

const entries = readdirSync(recording).flatMap((file) =>
  readFileSync(join(recording, file), "utf8").split("\n").filter(Boolean).map((line) => JSON.parse(line)));
const results = entries.map(check);
const problems = new Set([
  ...results.flatMap(([kind, found]) => found.map((fault) => `${kind}: ${fault}`)),
  ...unnoticedDamage(entries),
]);
problems.forEach((problem) => console.error(problem));
const kinds = new Set(results.map(([kind]) => kind));
console.log(`${entries.length} exchanges and events of ${kinds.size} kinds: ${problems.size} problems`);
process.exitCode = problems.size > 0 ? 1 : 0;
