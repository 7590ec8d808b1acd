"""The clients for Python and TypeScript, and the scripts that other tests run in Node.js."""
