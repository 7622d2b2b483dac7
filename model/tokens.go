package model

// bytesPerToken is typical of English prose and code.
const bytesPerToken = 4

// EstimateUsage guesses the tokens of an exchange from its size, so that limits
// still hold when a server does not count them.
func EstimateUsage(req Request, reply Message) Usage {
	input := len(req.System)
	for _, tool := range req.Tools {
		input += len(tool.Name) + len(tool.Description) + len(tool.Schema)
	}
	for _, message := range req.Messages {
		input += message.size()
	}
	return Usage{InputTokens: input/bytesPerToken + 1, OutputTokens: reply.size()/bytesPerToken + 1}
}

func (m Message) size() int {
	size := len(m.Text)
	for _, call := range m.ToolCalls {
		size += len(call.Name) + len(call.Arguments)
	}
	return size
}
