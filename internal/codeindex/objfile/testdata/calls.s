	.text
calls:	.rept	4
	call	calls
	.endr
	ret
