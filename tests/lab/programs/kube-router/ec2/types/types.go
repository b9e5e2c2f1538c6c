package types

type AttributeBooleanValue struct{ Value *bool }
