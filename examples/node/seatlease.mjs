// The client is the package in clients/node. This file is for programs that import it from here.
export * from '../../clients/node/src/index.js';
