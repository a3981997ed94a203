export const STARTER_SETTINGS = `# Tiller's settings for this project. All are optional: \`tiller check\` shows those in force.
# A key never goes in this file. Put it in .env or the environment.
global:
  # provider/name. With none, Tiller takes the first provider that has a key, else the embedded model.
  # model: openai/gpt-4.1

  # Any OpenAI-compatible server, and the variable that holds its key. These two need \`tiller trust\`.
  # base_url: http://localhost:8080/v1
  # api_key_env: MY_SERVER_KEY

  # system_prompt: Prefer ripgrep to grep.
  # temperature: 0.2
  # max_tokens: 4000

# Your own rules, by program and leading arguments. \`allow\` needs \`tiller trust\`.
# rules:
#   allow: [npm test]
#   ask: [git log]
#   refuse: [git push]
`;

export const STARTER_DOTENV = `# Copy this file to .env, which stays out of git, and set the key that you have.
# With no key, Tiller uses the embedded model.
# OPENAI_API_KEY=
# ANTHROPIC_API_KEY=
# GEMINI_API_KEY=
# DEEPSEEK_API_KEY=

# Or any OpenAI-compatible server:
# TILLER_BASE_URL=http://localhost:8080/v1
# TILLER_MODEL=
# TILLER_API_KEY=
`;
