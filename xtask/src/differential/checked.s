# The start of the signature test, and the wrapper around each call into nova's code.

	.option pic0
	.set reorder

# Runs one signature in both directions.
	.macro test number
	jal	gcc_calls\number
	la	$t9, nova_calls\number
	jal	checked
	.subsection 1
	.globl	checked\number
checked\number:
	la	$t9, nova\number
	j	checked
	.subsection 0
	.endm

# Applies a macro to each callee-saved register, and to an offset for it.
	.macro each_word action
	.irp n, 16, 17, 18, 19, 20, 21, 22, 23, 30
	\action $\n, (8 * \n)
	.endr
	.endm

	.macro each_double action
	.irp n, 20, 22, 24, 26, 28, 30
	\action $f\n, (8 * \n)
	.endr
	.endm

	.macro mark_word reg, offset
	sw	\reg, words + \offset
	li	\reg, 0x5a5a0000 + \offset
	.endm

	.macro check_word reg, offset
	bne	\reg, 0x5a5a0000 + \offset, changed
	lw	\reg, words + \offset
	.endm

	.macro mark_double reg, offset
	s.d	\reg, doubles + \offset
	li	$t0, 0x4a5a0000 + \offset
	mtc1	$t0, \reg
	mthc1	$t0, \reg
	.endm

	.macro check_double reg, offset
	mfc1	$t0, \reg
	bne	$t0, 0x4a5a0000 + \offset, changed
	mfhc1	$t0, \reg
	bne	$t0, 0x4a5a0000 + \offset, changed
	l.d	\reg, doubles + \offset
	.endm

	.text
	.globl	__start
__start:
	addiu	$sp, $sp, -16
	# The tests go here.
	lw	$a0, failed
exit:
	li	$v0, 4001
	syscall
changed:
	li	$a0, 255
	j	exit

# Calls $t9 with the arguments and the stack as they are, and with a mark in every register that must survive.
checked:
	sw	$ra, words
	sw	$sp, words + 4
	each_word mark_word
	each_double mark_double
	jalr	$t9
	lw	$t0, words + 4
	bne	$t0, $sp, changed
	each_word check_word
	each_double check_double
	lw	$ra, words
	jr	$ra

# Overwrites all that a callee may, its argument words included.
	.globl	noise
noise:
	.irp n, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15, 24, 25
	li	$\n, -\n
	.endr
	.irp n, 0, 2, 4, 6, 8, 10, 12, 14, 16, 18
	mtc1	$2, $f\n
	mthc1	$2, $f\n
	.endr
	.irp n, 0, 4, 8, 12
	sw	$2, \n($sp)
	.endr
	jr	$ra

# GCC copies some structs with this.
	.globl	memcpy
memcpy:
	move	$v0, $a0
1:	beqz	$a2, 2f
	lb	$t0, 0($a1)
	sb	$t0, 0($a0)
	addiu	$a0, $a0, 1
	addiu	$a1, $a1, 1
	addiu	$a2, $a2, -1
	b	1b
2:	jr	$ra

	.data
	.globl	failed
failed:	.word	0
	.align	3
words:	.space	256
doubles: .space	256
