/** What runs a local model. It is an optional peer of several hundred megabytes, so the bundler must not follow it. */
export const LIBRARY = "@huggingface/transformers";
export const HOW_TO_INSTALL = `Install it beside Manifold: npm install ${LIBRARY}, with --global if Manifold is global.`;
